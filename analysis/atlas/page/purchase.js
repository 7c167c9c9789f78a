// A plan as an order: what to rent, in plain words.

/**
 * "H100 SXM" for h100-sxm. A file's name stays as it is.
 * @param {string} name
 */
function gpuName(name) {
  return /^[a-z0-9-]+$/.test(name) ? name.toUpperCase().replaceAll("-", " ")
                                   : name.replace(/^.*\/|\.toml$/g, "");
}

/** @param {Map<string, string>} settings */
function gpuKinds(settings) {
  const pools = (settings.get("architecture") ?? "colocated") === "colocated"
      ? []
      : ["prefill_gpu", "decode_gpu"];
  if (settings.get("architecture") === "af") pools.push("ffn_gpu");
  if (pools.length === 0) pools.push("gpu");
  const names = pools.map((name) => settings.get(name) ?? settings.get("gpu") ?? "");
  return listed([...new Set(names)].map(gpuName));
}

/** @param {number} count @param {string} kinds */
function gpusInBold(count, kinds) {
  return element("b",
                 Number.isNaN(count) ? `${kinds} GPUs` : counted(count, `${kinds} GPU`.trim()));
}

/** @param {Cube} cube @param {number} cell @returns {Content[]} */
function trainingOrder(cube, cell) {
  const settings = cube.settings(cell);
  if (settings.has("sites")) {
    const gpus = cube.figure(cell, "gpus");
    const sites = settings.get("use_sites")?.split("+");
    return [
      "rent ", Number.isNaN(gpus) ? "the GPUs" : gpusInBold(gpus, ""),
      ` at ${sites ? listed(sites) : "all the sites"}`
    ];
  }
  const [islands, each] =
      [Number(settings.get("islands") ?? 1), Number(settings.get("gpus_per_island"))];
  const server = Math.min(8, Number(settings.get("gpus_per_node") ?? 8));
  const hasIdle = each > server && each % server !== 0;
  const billing = settings.get("whole_racks") === "true"
      ? " (billed in whole racks)"
      : (hasIdle ? " (billed in whole servers)" : "");
  const order = ["rent ", gpusInBold(islands * each, gpuKinds(settings)), billing];
  if (islands === 1) return order;
  const bandwidth = parseFloat(settings.get("wan_bandwidth") ?? "");
  return [
    ...order, `, as ${islands} `,
    term("islands",
         "Clusters that each have a fast network inside, and a slower one to the others."),
    ` of ${each.toLocaleString("en-US")}`,
    ...(bandwidth ? [", each linked at ", element("b", `${numberText(bandwidth)} Gb/s`)] : [])
  ];
}

/** @param {Cube} cube @param {number} cell @returns {Content[]} */
function servingOrder(cube, cell) {
  const settings = cube.settings(cell);
  const scales = settings.get("autoscale") === "true";
  const reserved = Number(settings.get("reserved_gpus") ?? 0);
  const hasPools = (settings.get("architecture") ?? "colocated") !== "colocated";
  return [
    scales ? "rent up to " : "rent ", gpusInBold(cube.figure(cell, "gpus"), gpuKinds(settings)),
    scales ? " as the load needs them" : "", reserved ? `, with ${reserved} reserved` : "",
    hasPools ? ", in separate pools for prompts and answers" : "",
    settings.has("concurrency")
        ? `, for ${counted(Number(settings.get("concurrency")), "user")} at once`
        : ""
  ];
}

/**
 * "TP 4, PP 2 and sharding zero1".
 * @param {Cube} cube
 * @param {number} cell
 * @returns {Content[]}
 */
function choicesInWords(cube, cell) {
  return cube.choicesIn(cell).flatMap(
      (field, i,
       all) => [i === 0 ? "" : (i + 1 === all.length ? " and " : ", "), termFor(cube.fields[field]),
                " ", element("b", valueTerm(cube.fields[field], cube.value(cell, field)))]);
}

/**
 * In the imperative, without a capital or a full stop.
 * @param {Cube} cube
 * @param {number} cell
 */
function orderFor(cube, cell) {
  const order = entry({training: trainingOrder, serving: servingOrder}, cube.data.provenance.model);
  if (order && cube.command(cell)) return order(cube, cell);
  const choices = choicesInWords(cube, cell);
  return choices.length ? ["choose ", ...choices] : ["take this plan, which is the only one"];
}

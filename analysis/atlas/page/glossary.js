// The field's terms in plain words. A parameter or a metric brings its own meaning from the cube.

/**
 * What sets the pace, by bottleneck: in a few words, and explained.
 * @type {Record<string, [string, string]>}
 */
const PACE_SETTERS = {
  compute: ["the GPUs' arithmetic", "The GPUs are busy computing, which is what you pay them for."],
  wan: ["the network between islands", "The GPUs wait for data from other sites or clusters."],
  host: ["the servers' processors", "The GPUs wait to be given their next piece of work."],
  tensor_parallel: ["traffic within each layer", "GPUs that share a layer wait for each other."],
  context_parallel:
      ["traffic within each text", "GPUs that share a long text wait for each other."],
  expert_parallel: ["traffic to the experts", "Tokens travel to the GPUs that hold their experts."],
  pipeline_bubble:
      ["idle pipeline stages", "GPUs with later layers wait for those with earlier ones."],
  pipeline_send: ["traffic between stages", "Results travel from one group of layers to the next."],
  data_parallel:
      ["the network within an island", "Copies of the LLM exchange what they have learnt."],
  optimizer: ["the update of the weights", "Most of a step goes into applying what was learnt."],
  overhead: ["fixed overhead", "Small tasks take the time, and not the main work."],
  weight_reads:
      ["reading the weights", "Each token needs the whole LLM read from the GPU's memory."],
  kv_reads: ["reading the contexts", "Each token needs its conversation so far read from memory."],
  network: ["the network between GPUs", "GPUs that share the LLM wait for each other."],
  prefill: ["reading prompts", "Answers pause while the GPUs take in new prompts."],
  draft: ["guessing tokens ahead", "A small model proposes tokens for the large one to check."],
  ffn_pool: ["the second pool of GPUs", "Attention waits for the GPUs that run the other layers."],
  kv_transfer:
      ["moving contexts between pools", "A prompt's state must reach the GPUs that answer."],
  token_budget: ["the limit on prompt tokens", "Prompts queue for a place in the next step."],
  batch_size: ["the limit on parallel requests", "Requests queue for a place in the batch."],
  kv_capacity: ["GPU memory for contexts", "Requests queue until there is memory for them."],
  overload: ["too much load", "More requests arrive than the fleet can finish."],
  kv_overload: ["too much load for the memory", "The fleet falls behind for lack of GPU memory."],
  prefill_overload: ["too many prompts", "The pool that reads prompts falls behind."],
  link_overload: ["too much traffic between pools", "The link between the pools falls behind."]
};

/** @type {Texts} */
const VALUE_MEANINGS = {
  ddp: "Each GPU keeps whole copies of the weights, the gradients and the optimizer's state.",
  zero1: "GPUs share out the optimizer's state, which saves memory at almost no cost in time.",
  zero2: "GPUs share out the optimizer's state and the gradients.",
  zero3: "GPUs share out the weights too, which saves the most memory and sends the most data.",
  hsdp: "The weights are shared out within small groups of GPUs, and copied between the groups.",
  selective: "The cheapest intermediate results are computed twice, so as not to be kept.",
  full: "Each layer's intermediate results are computed twice, so as not to be kept.",
  every_step: "Islands exchange their gradients after every step.",
  diloco: "Islands train on their own for many steps, and then average their weights.",
  streaming_diloco:
      "As DiLoCo, but the weights are averaged a part at a time, while training goes on.",
  colocated: "The same GPUs read prompts and write answers.",
  pd: "One pool of GPUs reads prompts, and another writes answers.",
  af: "As with two pools, but the one that writes answers is split again, by kind of layer.",
  bf16: "Numbers of 16 bits.",
  fp8: "Numbers of 8 bits, which are faster and a little less exact."
};

const INTERVAL_MEANING =
    "Nine in ten measured runs on software that the model had not seen fell within such a range.";

/** @param {Field} field */
function termFor(field) {
  const meaning = field.name === "bottleneck" ? "What takes the most time." : field.meaning;
  return term(nameOf(field), meaning && `${field.name}: ${meaning}`);
}

/** @param {Field} field @param {number} value */
function valueTerm(field, value) {
  if (field.kind !== "name") return valueText(field, value);
  const label = field.labels[value];
  return field.name === "bottleneck" ? paceSetter(label)
                                     : term(valueText(field, value), entry(VALUE_MEANINGS, label));
}

/** @param {string} bottleneck */
function paceSetterText(bottleneck) {
  return entry(PACE_SETTERS, bottleneck)?.[0] ?? spaced(bottleneck);
}

/** @param {string} bottleneck */
function paceSetter(bottleneck) {
  const meaning = entry(PACE_SETTERS, bottleneck)?.[1];
  return term(paceSetterText(bottleneck), meaning && `${bottleneck}: ${meaning}`);
}

/** The targets of a serving plan: the parameter, the metric that shows it, and what it is for. */
const TARGETS = [
  ["ttft_slo", "ttft_p99_ms", "the first token"], ["tpot_slo", "tpot_p99_ms", "each later token"],
  ["itl_slo", "stall_p99_ms", "the longest pause"]
];

/**
 * Such as "30 ms for each later token". Of a plan, only those that it is seen to miss.
 * @param {Cube} cube
 * @param {number} [cell]
 */
function targetsInWords(cube, cell) {
  const settings = cube.settings(cell);
  const stored = (/** @type {string} */ name) => cell === undefined ? NaN : cube.figure(cell, name);
  const given =
      TARGETS.filter(([name]) => settings.has(name) || cube.fieldNamed(name) !== undefined);
  const missed =
      given.filter(([name, metric]) => stored(metric) > parseFloat(settings.get(name) ?? ""));
  if (stored("sustainable") === 0 || given.length === 0) return "keeping up with the load";
  return listed((missed.length ? missed : given)
                    .map(([name, , use]) => `${settings.get(name) ?? "its own limit"} for ${use}`));
}

/**
 * A condition or a reason, with the targets named and the cube's names as the page has them.
 * @param {Cube} cube
 * @param {string} text
 * @param {number} [cell]
 */
function inPlainWords(cube, text, cell) {
  return text.split(/\bmeets_targets(?:_event)? == 1/)
      .map((part) => part.replace(/\w+/g,
                                  (word) => {
                                    const field = cube.fieldNamed(word);
                                    return field === undefined ? word : nameOf(cube.fields[field]);
                                  }))
      .join(`the target of ${targetsInWords(cube, cell)}`);
}

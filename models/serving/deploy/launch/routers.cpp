#include "models/serving/deploy/launch/routers.hpp"

namespace isopleth::serving::launch {
namespace {

constexpr Count seconds_to_load = 1800;

constexpr auto trtllm_routers = enum_names<Router>({{Router::round_robin, "round_robin"},
                                                    {Router::least_loaded, "load_balancing"},
                                                    {Router::cache_aware, "kv_cache_aware"},
                                                    {Router::sticky, "conversation"}});

ServerCommand write_trtllm_router(const Job& job, const Hosts& hosts) {
  ServerCommand command{.start = {"trtllm-serve disaggregated"},
                        .config_name = "isopleth-router.yaml",
                        .config = fmt::format("hostname: $HOST0\nport: {}\n", front_port)};
  for (const Pool& pool : job.pools) {
    const bool is_free = pool.role.prefills || job.router == Router::round_robin;
    command.config +=
        fmt::format("{}_servers:\n  num_instances: {}\n  router:\n    type: {}\n  urls:\n",
                    pool.role.prefills ? "context" : "generation", pool.replicas,
                    trtllm_routers.of(is_free ? job.router : Router::least_loaded));
    for (const Placed& replica : hosts.of(pool))
      command.config += fmt::format("    - \"{}\"\n", replica.address());
  }
  if (job.router == Router::cache_aware)
    command.remarks.emplace_back(
        "The router learns of the caches from their events; set event_buffer_max_size in the "
        "prefill pool's kv_cache_config.");
  command.add("--config", command.config_name);
  command.add("--server_start_timeout", seconds_to_load);
  return command;
}

/// Neither router has a policy of least load, but cache_aware becomes one past its thresholds.
void add_policy(ServerCommand& command, const Job& job) {
  if (job.router == Router::round_robin) {
    command.add("--policy", "round_robin");
  } else if (job.router == Router::least_loaded) {
    command.add("--policy", "cache_aware --balance-abs-threshold 0 --balance-rel-threshold 1.0");
    command.remarks.emplace_back(
        "With these thresholds, the router sends each request to the least loaded replica.");
  } else {
    const char* sticky = job.engine == EngineName::sglang ? "manual" : "consistent_hash";
    command.add("--policy",
                job.router == Router::sticky
                    ? sticky
                    : "cache_aware --balance-abs-threshold 4 --balance-rel-threshold 1.5");
    command.add_if(job.pools.size() > 1, "--decode-policy power_of_two");
    if (job.router == Router::sticky)
      command.remarks.emplace_back("Clients must send the router a key for each session.");
  }
}

std::vector<std::string> urls_among(std::vector<std::string> words) {
  std::erase_if(words,
                [](const std::string& word) { return word.find("://") == std::string::npos; });
  return words;
}

}  // namespace

ServerCommand write_router(const Job& job, const Hosts& hosts) {
  const bool has_pools = job.pools.size() > 1;
  if (has_pools && job.engine == EngineName::trtllm) return write_trtllm_router(job, hosts);
  const bool is_sglang = job.engine == EngineName::sglang;
  ServerCommand command{
      .start = {is_sglang ? "python3 -m sglang_router.launch_router" : "vllm-router"}};
  command.add(R"(--host "$HOST0" --port)", front_port);
  command.add("--worker-startup-timeout-secs", seconds_to_load);
  add_policy(command, job);
  if (job.routes_to_ranks() && !is_sglang)
    command.add("--intra-node-data-parallel-size", job.pools.front().layout.attention_dp);
  command.add_if(job.routes_to_ranks() && is_sglang, "--dp-aware");
  command.add_if(has_pools, is_sglang ? "--pd-disaggregation" : "--vllm-pd-disaggregation");
  command.add_if(!has_pools, "--worker-urls");
  for (const Pool& pool : job.pools) {
    for (const Placed& replica : hosts.of(pool)) {
      std::string url = fmt::format("\"http://{}\"", replica.address());
      if (is_sglang && pool.role == prefill_role)
        url += fmt::format(" {}", replica.port + Placed::side_port_offset);
      command.add(has_pools ? "--" + pool.name : " ", url);
    }
  }
  command.remarks.push_back(
      fmt::format("The router is in the package {}.", is_sglang ? "sglang-router" : "vllm-router"));
  return command;
}

Routing read_router(Options& options) {
  if (options.mentions("prefiller-ports prefiller-port"))
    return {.router = "round_robin",
            .prefills = options.list("prefiller-ports prefiller-port"),
            .decodes = options.list("decoder-ports decoder-port")};

  Routing routing{.replicas = urls_among(options.list("worker-urls")),
                  .prefills = urls_among(options.list("prefill")),
                  .decodes = urls_among(options.list("decode"))};
  std::string policy = options.text("prefill-policy", "router");
  if (policy.empty()) policy = options.text("policy", "router");
  if (policy.empty() || policy == "cache_aware") {
    routing.router = options.count("balance-abs-threshold") == 0 ? "least_loaded" : "cache_aware";
  } else if (policy == "manual" || policy.starts_with("consistent_hash") ||
             policy.starts_with("sticky")) {
    routing.router = "sticky";
  } else {
    routing.router = policy == "round_robin" || policy == "random" ? "round_robin" : "least_loaded";
    if (policy != routing.router)
      routing.warning =
          fmt::format("the policy {} is not modelled; it is taken for {}", policy, routing.router);
  }
  return routing;
}

Routing read_trtllm_router(Options& options) {
  const auto servers = [&](const std::string& pool) {
    std::vector<std::string> urls = options.list(pool + ".urls");
    if (urls.empty()) urls.resize(static_cast<std::size_t>(options.ways(pool + ".num-instances")));
    return urls;
  };
  const std::string type = options.text("context-servers.router.type");
  const std::optional<Router> router = trtllm_routers.find(type.empty() ? "round_robin" : type);
  if (!router)
    throw InputError("the router {} is not modelled; {}", type,
                     suggestion(type, trtllm_routers.list()));
  return {.router = std::string(router_names.of(*router)),
          .prefills = servers("context-servers"),
          .decodes = servers("generation-servers")};
}

}  // namespace isopleth::serving::launch

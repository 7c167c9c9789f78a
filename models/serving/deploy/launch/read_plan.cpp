#include "models/serving/deploy/launch/read_plan.hpp"

#include "models/serving/deploy/launch/find_commands.hpp"
#include "models/serving/plan/cluster_plan.hpp"

namespace isopleth::serving::launch {
namespace {

/// Globs for the options of any engine that concern only where it listens, what it logs, and where
/// it finds its files.
constexpr const char* harmless_anywhere =
    "host hostname *-host *-ip port *-port nnodes *-timeout* *api-key ssl-* allowed-* *-token "
    "log-* "
    "*-log *-log-* *-logging* *-metrics* otlp-* *-dir *-cache-root *-image *-args *seed *revision "
    "served-model-name trust-remote* tokenizer tokenizer-path tokenizer-mode *chat-template* "
    "*-parser *-parser-plugin load-format *-usage-stats *-allow-long-* *-allow-overwrite-* ";

/// The servers of one role.
struct ShownPool {
  Shown shown;
  std::string place;
  Count commands = 0;
};

class PlanReader {
 public:
  PlanReader(const InputFile& file, PointRequest& given, std::vector<std::string>& notices)
      : origin_(file.origin),
        folder_(std::filesystem::path(file.origin).parent_path()),
        given_(given),
        notices_(notices),
        point_(given.point),
        found_(find_commands(file, given_values())),
        routing_(found_.routing.value_or(Routing{})) {}

  std::vector<Assignment> read() {
    for (FoundServer& server : found_.servers) at(server.place, [&] { add_server(server); });
    at(origin_, [&] { merge_pools(); });
    if (!given_.gives("gpu") && !given_.gives("decode_gpu"))
      warn(origin_, "it does not name its GPU; give gpu=NAME unless the default is right");
    if (!routing_.warning.empty()) warn(origin_, routing_.warning);

    std::vector<Assignment> assignments;
    for (const Parameter& parameter : given_.spec().parameters) {
      if (const auto value = plan_.find(parameter.name); value != plan_.end())
        assignments.push_back({value->first, value->second});
    }
    return assignments;
  }

 private:
  [[nodiscard]] NamedValues given_values() const {
    NamedValues values;
    for (std::size_t i = 0; const Parameter& parameter : given_.settings.parameters()) {
      const double value = given_.point.values[i++];
      if (!given_.gives(parameter.name)) continue;
      values[parameter.name] =
          parameter.is_number() ? exact_number(value) : format_value(parameter, value);
    }
    return values;
  }

  void warn(const std::string& place, const std::string& what) {
    const std::string notice = fmt::format("warning: {}: {}", place, what);
    if (!index_of(notices_, notice)) notices_.push_back(notice);
  }

  void take(const std::string& name, const std::string& value) {
    if (value.empty() || given_.gives(name)) return;
    const std::size_t parameter = given_.spec().parameter_index(name);
    point_.give(parameter, given_.settings.parse(parameter, value));
    plan_[name] = value;
  }

  [[nodiscard]] const Sources& sources() const { return sources_of(given_.settings.model()); }

  /// For a server that does not say: the pool in which the router has its port.
  Role role_by_port(const std::string& port, const std::string& place) {
    const auto has_port = [&](const std::vector<std::string>& addresses) {
      return std::ranges::any_of(addresses, [&](const std::string& address) {
        return address == port || address.ends_with(":" + port);
      });
    };
    if (has_port(routing_.prefills) != has_port(routing_.decodes))
      return has_port(routing_.prefills) ? prefill_role : decode_role;
    if (found_.servers.size() > 1)
      throw InputError(
          "this server may prefill or decode; add the router's command, with a port of its own for "
          "each pool, or state its role");
    warn(place, "its transfers of KV are not modelled; it is taken to prefill and to decode");
    return {};
  }

  void add_server(FoundServer& server) {
    if (server.engine != found_.servers.front().engine)
      throw InputError("this starts a second engine; keep one job in the file");
    const Dialect& dialect = dialect_of(server.engine);
    Shown shown = dialect.read(server.options);
    std::erase_if(shown.values, [](const auto& value) { return value.second.empty(); });
    std::vector<std::string> unmodelled =
        server.options.unread(std::string(harmless_anywhere) + dialect.harmless);
    std::ranges::copy(shown.unmodelled, std::back_inserter(unmodelled));
    if (!unmodelled.empty())
      warn(server.place,
           "these are not modelled, and may change its speed or memory: " + join(unmodelled, ", "));

    const ShellWord port = server.options.word("port");
    if (!port.is_resolved && !found_.routing && !given_.gives("replicas"))
      warn(server.place, "this is counted once; give replicas=N if it is run more often");
    const Role role = shown.role ? *shown.role : role_by_port(port.text, server.place);
    const char* name = role.prefills ? "prefill_" : "decode_";
    ShownPool& pool =
        pools_.try_emplace(role == Role{} ? "" : name, shown, server.place).first->second;
    if (pool.shown.values != shown.values || pool.shown.weights != shown.weights)
      throw InputError(
          "this server differs from the one at {}, but replicas must be alike; keep one of them",
          pool.place);
    if (!shown.is_follower) ++pool.commands;
  }

  void take_llms(const Shown& shown) {
    const auto take_llm = [&](const char* parameter, const std::string& checkpoint) {
      if (given_.gives(parameter)) return;
      const std::optional<std::string> llm = llm_of(checkpoint, folder_);
      if (!llm)
        throw InputError("{0}; give {1}=NAME or {1}=config.json",
                         checkpoint.empty()
                             ? "it names no checkpoint"
                             : fmt::format(R"("{}" is not clearly a built-in LLM)", checkpoint),
                         parameter);
      take(parameter, *llm);
    };
    take_llm("llm", shown.weights.checkpoint);
    if (!shown.draft_checkpoint.empty()) take_llm("draft_llm", shown.draft_checkpoint);
    if (shown.weights.checkpoint.find('$') != std::string::npos && !given_.gives("weight_dtype"))
      warn(origin_,
           "its checkpoint is not known until it runs; give weight_dtype if that is quantised");
    for (const auto& [name, value] : formats_of(shown.weights, llm(), given_, folder_))
      take(name, value);
  }

  [[nodiscard]] const Llm& llm() const { return sources().setup.llm(point_.point()); }

  /// Takes what each pool has of its own, and leaves the rest in it.
  void take_layout(const std::string& prefix, ShownPool& pool, std::size_t routed) {
    NamedValues& values = pool.shown.values;
    const auto number = [&](const char* name) {
      return std::stod(values.try_emplace(name, "1").first->second);
    };
    const Count experts = experts_of(llm());
    double replicas = number("replicas") * real(routed > 0 ? static_cast<Count>(routed)
                                                           : std::max<Count>(1, pool.commands));
    if (routed == 0 && pool.commands > 1)
      warn(pool.place,
           fmt::format("this and the commands like it are taken for {} replicas", pool.commands));
    if (experts == 0) {
      replicas *= number("attention_dp");
      if (values.contains("kv_offload"))
        pool.shown.set_host_cache(number("kv_offload") * gigabyte / number("attention_dp"));
      values.erase("attention_dp");
      values.erase("ep");
    } else {
      values.try_emplace("ep", "1");
      if (pool.shown.expert_slots)
        pool.shown.set("redundant_experts", *pool.shown.expert_slots - experts);
      if (!pool.shown.has_all_to_all && number("attention_dp") > 1 && number("ep") > 1 &&
          number("tp") * number("attention_dp") >
              real(sources().setup.machine(point_.point()).server()))
        warn(pool.place,
             "it names no all-to-all backend, so every token goes to every GPU; the prediction is "
             "for one such as DeepEP");
    }
    values["replicas"] = exact_number(replicas);
    for (const std::string& name :
         split("tp attention_dp ep pp replicas max_batch_tokens max_batch_seqs")) {
      if (const auto own = values.extract(name)) take(prefix + name, own.mapped());
    }
  }

  /// SGLang chooses a share for each pool, as the model does where it is given none.
  [[nodiscard]] bool has_usual_shares(const std::string& prefill, const std::string& decode) const {
    ClusterPlan cluster(sources(), point_.point());
    cluster.cost_iterations(point_.point());
    return cluster.prefill() != nullptr &&
           parse_number(prefill) == cluster.prefill()->memory.share &&
           parse_number(decode) == cluster.decode().memory.share;
  }

  /// The plan has one value of each for both pools: that of the pool where it matters more.
  void take_shared(const NamedValues& prefill, const NamedValues& decode) {
    const auto value = [](const NamedValues& pool, const std::string& name) {
      return pool.contains(name) ? pool.at(name) : "";
    };
    const auto take_from_both = [&](const std::string& name) {
      const std::string own = value(decode, name);
      take(name, own);
      if (const std::string other = value(prefill, name);
          !other.empty() && other != own && !given_.gives(name))
        warn(origin_,
             fmt::format(
                 "the prefill pool's {}={} is not modelled; both pools have the decode pool's",
                 name, other));
    };
    const std::string share = "gpu_memory_utilization";
    for (const Parameter& parameter : given_.spec().parameters) {
      if (index_of(split("prefix_cache kv_offload whole_prompts scheduler router"),
                   parameter.name)) {
        take(parameter.name, value(prefill, parameter.name));
      } else if (parameter.name != share && parameter.name != "balance_steps") {
        take_from_both(parameter.name);
      }
    }
    if (value(prefill, share) == value(decode, share) ||
        !has_usual_shares(value(prefill, share), value(decode, share)))
      take_from_both(share);
  }

  void merge_pools() {
    take("engine", std::string(engine_names.of(found_.servers.front().engine)));
    if (pools_.size() == 1 && pools_.contains("")) {
      ShownPool& pool = pools_.at("");
      take_llms(pool.shown);
      take_layout("", pool, routing_.replicas.size());
      for (const auto& [name, value] : pool.shown.values) take(name, value);
    } else if (pools_.size() == 2 && !pools_.contains("")) {
      ShownPool& prefill = pools_.at("prefill_");
      ShownPool& decode = pools_.at("decode_");
      if (prefill.shown.weights.checkpoint != decode.shown.weights.checkpoint)
        warn(prefill.place, "its checkpoint is taken to be the decode pool's");
      take("architecture", "pd");
      take_llms(decode.shown);
      // A lone rank has nothing to overlap, and says nothing of it.
      if (decode.shown.values.try_emplace("attention_dp", "1").first->second == "1")
        decode.shown.values["two_batch_overlap"] = prefill.shown.values["two_batch_overlap"];
      take_layout("prefill_", prefill, routing_.prefills.size());
      take_layout("decode_", decode, routing_.decodes.size());
      take_shared(prefill.shown.values, decode.shown.values);
    } else {
      throw InputError(
          "it needs either servers that do everything, or both a prefill and a decode pool; put "
          "the commands of one job in one file");
    }
    take("router", routing_.router);
  }

  std::string origin_;
  std::filesystem::path folder_;
  PointRequest& given_;
  std::vector<std::string>& notices_;
  /// What has been taken so far, as text and together with what was given.
  NamedValues plan_;
  PointValues point_;
  FoundCommands found_;
  Routing routing_;
  /// By the prefix of their parameters.
  std::map<std::string, ShownPool> pools_;
};

}  // namespace

std::vector<Assignment> read_plan(const InputFile& file, PointRequest& given,
                                  std::vector<std::string>& notices) {
  return PlanReader(file, given, notices).read();
}

}  // namespace isopleth::serving::launch

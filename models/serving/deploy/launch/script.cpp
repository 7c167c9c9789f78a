#include "models/serving/deploy/launch/script.hpp"

#include "models/core/value.hpp"
#include "models/serving/deploy/launch/routers.hpp"

namespace isopleth::serving::launch {
namespace {

std::string comment_of(const std::string& sentences) {
  constexpr std::size_t width = 100;
  std::string text;
  std::string line = "#";
  for (const std::string& word : split(terminal_safe(sentences))) {
    if (line.size() > 1 && line.size() + 1 + word.size() > width)
      text += std::exchange(line, "#") + "\n";
    line += " " + word;
  }
  return text + line + "\n";
}

std::string command_text(const ServerCommand& command, const std::string& indent) {
  std::string text = indent + join(command.start, " \\\n" + indent);
  for (const std::string& flag : command.flags) text += fmt::format(" \\\n{}  {}", indent, flag);
  return text;
}

std::string in_background(const ServerCommand& command) {
  return command_text(command, "  ") + " &\n  started=\"$started $!\"\n";
}

std::string config_text(const ServerCommand& command, bool is_expanded = false) {
  if (command.config.empty()) return "";
  return fmt::format("\ncat > {} <<{}\n{}EOF\n", command.config_name, is_expanded ? "EOF" : "'EOF'",
                     command.config);
}

std::string function_text(const std::string& name, ServerCommand command, const Pool& pool) {
  std::string arguments = fmt::format("gpus=$1 host=$2 port=${{3:-{}}}", front_port);
  if (pool.hosts > 1) arguments += command.starts_all_hosts ? " slots=$4" : " head=$4 node_rank=$5";
  command.start.insert(command.start.begin(), "CUDA_VISIBLE_DEVICES=$gpus");
  command.flags.emplace_back(R"(--host "$host" --port "$port")");
  return fmt::format("\n{}() {{\n  {}\n{}}}\n", name, arguments, in_background(command));
}

std::string functions_text(const ServerCommand& command, const Pool& pool) {
  std::string text = config_text(command) + function_text(pool.name, command, pool);
  if (command.follower_flag.empty()) return text;
  ServerCommand follower = command;
  follower.flags.push_back(command.follower_flag);
  return text + function_text(pool.name + "_follower", follower, pool);
}

/// Adds to `calls`, which has the text for each host.
void add_calls(std::vector<std::string>& calls, const Placed& replica,
               const ServerCommand& command) {
  const Pool& pool = *replica.pool;
  const Count each = pool.layout.gpus() / pool.hosts;
  std::string gpus = std::to_string(replica.first_gpu);
  for (Count gpu = 1; gpu < each; ++gpu) gpus += fmt::format(",{}", replica.first_gpu + gpu);
  std::string slots;
  for (Count rank = 0; rank < pool.hosts; ++rank)
    slots += fmt::format("{}$HOST{}:{}", rank > 0 ? "," : "", replica.host + rank, each);

  for (Count rank = 0; rank < (command.starts_all_hosts ? 1 : pool.hosts); ++rank) {
    std::string& text = calls.at(static_cast<std::size_t>(replica.host + rank));
    text += fmt::format(R"(  {}{} {} "$HOST{}" {})", pool.name,
                        rank > 0 && !command.follower_flag.empty() ? "_follower" : "", gpus,
                        replica.host + rank, replica.port);
    if (command.starts_all_hosts) {
      text += fmt::format(R"( "{}")", slots);
    } else if (pool.hosts > 1) {
      text += fmt::format(R"( "$HOST{}" {})", replica.host, rank);
    }
    text += '\n';
  }
}

std::string addresses_text(const Hosts& hosts) {
  if (hosts.gpus.size() == 1)
    return "\n" +
           comment_of(
               fmt::format("Requests go to port {} of HOST0. Set that to this host's address "
                           "to let other machines in.",
                           front_port)) +
           "HOST0=${HOST0:-127.0.0.1}\n";
  std::string text = "\n" +
                     comment_of(fmt::format(
                         "Fill in the addresses, and run this on each of the {} hosts with NODE "
                         "set to its number. Requests go to port {} of HOST0.",
                         hosts.gpus.size(), front_port)) +
                     "NODE=${NODE:?set it to the number of this host}\n";
  for (std::size_t i = 0; i < hosts.gpus.size(); ++i)
    text += fmt::format("HOST{0}=${{HOST{0}:-host{0}}}  {1}", i,
                        "# " + terminal_safe(hosts.gpus[i]->description) + "\n");
  return text;
}

/// `commands` has one for each pool, and then the router's if there is one.
std::string fleet_text(const Job& job, const Hosts& hosts,
                       const std::vector<ServerCommand>& commands) {
  std::string text = addresses_text(hosts) + "started=\ntrap 'kill $started' INT TERM\n";
  std::vector<std::string> calls(hosts.gpus.size());
  for (std::size_t i = 0; i < job.pools.size(); ++i) {
    text += functions_text(commands[i], job.pools[i]);
    for (const Placed& replica : hosts.of(job.pools[i])) add_calls(calls, replica, commands[i]);
  }
  if (job.has_router()) {
    text += config_text(commands.back(), true) +
            fmt::format("\nrouter() {{\n{}}}\n", in_background(commands.back()));
    calls.front() += "  router\n";
  }
  text += '\n';
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (calls.size() == 1) {
      text += join(split(calls[i], "\n"), "\n") + "\n";
    } else if (!calls[i].empty()) {
      text += fmt::format("if [ \"$NODE\" = {} ]; then\n{}fi\n", i, calls[i]);
    }
  }
  return text + "wait\n";
}

std::vector<std::string> remarks_on_hosts(const Job& job) {
  std::vector<std::string> remarks;
  for (const Pool& pool : job.pools) {
    if (pool.hosts > 1 && pool.machine.is_rack())
      remarks.emplace_back("The hosts of a replica must be in one rack, as far as they fit.");
    if (pool.hosts > 1 && pool.hosts * pool.machine.server() > pool.layout.gpus())
      remarks.push_back(fmt::format(
          "An engine takes as many GPUs from each host, so a replica of {} takes {} hosts. The "
          "prediction fills each host before the next.",
          pool.layout.gpus(), pool.hosts));
  }
  return remarks;
}

}  // namespace

LaunchScript write_script(const Job& job) {
  const Dialect& dialect = dialect_of(job.engine);
  const Hosts hosts = place_on_hosts(job);
  std::vector<ServerCommand> commands;
  commands.reserve(job.pools.size() + 1);
  for (const Pool& pool : job.pools) commands.push_back(dialect.write(job, pool));
  if (job.has_router()) commands.push_back(write_router(job, hosts));

  LaunchScript script{.software = std::string(engine_names.of(job.engine)),
                      .version = dialect.version,
                      .text = fmt::format("#!/bin/sh\n# The flags were checked against {} at {}.\n",
                                          dialect.title, dialect.version)};
  std::vector<std::string> said = {""};
  const auto say = [&](const std::vector<std::string>& sentences) {
    for (const std::string& sentence : sentences) {
      if (index_of(said, sentence)) continue;
      said.push_back(sentence);
      script.text += comment_of(sentence);
    }
  };
  say(job.warnings);
  for (const std::string& warning : std::span(said).subspan(1))
    script.notices.push_back("warning: " + warning);
  say(job.remarks);
  say(remarks_on_hosts(job));
  for (const ServerCommand& command : commands) say(command.remarks);
  script.text += fmt::format("# To predict it again: isopleth eval serving --from FILE {}\n",
                             terminal_safe(join(job.unsaid, " ")));

  script.text += job.is_fleet() ? fleet_text(job, hosts, commands)
                                : fmt::format("{}\n{}\n", config_text(commands.front()),
                                              command_text(commands.front(), ""));
  return script;
}

}  // namespace isopleth::serving::launch

#include "models/training/parameters/sites_file.hpp"

#include <algorithm>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/readers/table.hpp"
#include "models/readers/toml_file.hpp"
#include "models/training/declarations.hpp"

namespace isopleth::training {
namespace {

constexpr std::size_t most_sites = 64;

/// A key that is read, checked and bounded as the parameter `like` is.
Parameter key_like(const std::string& like, const std::string& name) {
  const ModelSpec& spec = declarations().spec;
  Parameter key = spec.parameters[spec.parameter_index(like)];
  key.name = name;
  return key;
}

std::optional<double> optional_value(const toml::table& table, const std::string& key) {
  return table.contains(key) ? std::optional(required_value(table, key_like(key, key)))
                             : std::nullopt;
}

std::string required_text(const toml::table& table, std::string_view key) {
  return std::string(trim(scalar_text(required(table, key), key)));
}

std::optional<std::size_t> find_site(const std::vector<Site>& sites, const std::string& name) {
  for (std::size_t i = 0; i < sites.size(); ++i) {
    if (lower_case(sites[i].name) == lower_case(name)) return i;
  }
  return std::nullopt;
}

std::size_t site_named(const std::vector<Site>& sites, const std::string& name) {
  if (const auto index = find_site(sites, name)) return *index;
  throw InputError("{} is not a site; {}", name, suggestion(name, names_of(sites)));
}

void read_machine(const toml::table& table, Machine& machine) {
  const auto read = [&]<class T>(const char* key, T& field) {
    if (const auto value = optional_value(table, key)) field = static_cast<T>(*value);
  };
  read("gpus_per_node", machine.gpus_per_node);
  read("whole_racks", machine.whole_racks);
  read("nodes_per_pod", machine.nodes_per_pod);
  read("oversubscription", machine.oversubscription);
}

std::optional<NumberFormat> read_precision(const toml::table& table, const Gpu& gpu) {
  const std::optional<double> value = optional_value(table, "precision");
  if (!value) return std::nullopt;
  // The parameter's choices need not be all the formats.
  const std::string name = format_value(key_like("precision", "precision"), *value);
  const std::optional<NumberFormat> format = number_format_names.find(name);
  if (format && gpu.has(*format)) return format;
  throw InputError("{}: this site's GPU has no hardware for {}; choose another, such as {}",
                   place_of(required(table, "precision")), name,
                   number_format_names.of(gpu.sixteen_bits()));
}

Site read_site(const toml::node& node, const std::filesystem::path& folder, InputFiles& files) {
  refuse_unknown_keys(node, "a site",
                      {"name", "gpu", "gpus", "gpu_price", "gpu_memory", "gpu_tdp", "gpus_per_node",
                       "whole_racks", "nodes_per_pod", "oversubscription", "nic_bandwidth",
                       "wan_bandwidth", "wan_price", "egress_price", "region", "precision"});
  const toml::table& table = *node.as_table();
  const std::string gpu = required_text(table, "gpu");
  Site site{
      .name = required_text(table, "name"),
      .gpu = at(place_of(required(table, "gpu")),
                [&] { return parse_gpu(files.read(builtin_gpus(), gpu, folder)); }),
      .gpus = static_cast<Count>(required_value(table, key_like("gpus_per_island", "gpus"))),
      .uplink = optional_value(table, "wan_bandwidth").value_or(unbounded) * gigabit_per_second,
      .wan_price = optional_value(table, "wan_price"),
      .egress_price = optional_value(table, "egress_price"),
      .region = table.contains("region") ? lower_case(required_text(table, "region")) : ""};
  if (const auto price = optional_value(table, "gpu_price")) site.gpu.price_per_hour = *price;
  if (const auto memory = optional_value(table, "gpu_memory")) {
    site.gpu.usable_memory = site.gpu.usable_part(*memory * gigabyte);
    site.gpu.memory = *memory * gigabyte;
  }
  if (const auto power = optional_value(table, "gpu_tdp")) site.gpu.power_w = *power;
  if (const auto nic = optional_value(table, "nic_bandwidth"))
    site.gpu.nic_bandwidth = *nic * gigabit_per_second;
  read_machine(table, site.gpu.machine);
  site.precision = read_precision(table, site.gpu);
  return site;
}

/// Adds the link of a `[[link]]` table or a table's row. `text` gives a key's value, or "".
template <class TextOf>
void add_link(SiteFile& file, TextOf text) {
  const std::pair ends(site_named(file.sites, text("from")), site_named(file.sites, text("to")));
  if (ends.first == ends.second) throw InputError("a link joins two different sites");
  const auto value = [&](const char* like, const char* key, double otherwise) {
    const std::string given = text(key);
    return given.empty() ? otherwise : parse_value(key_like(like, key), given);
  };
  const Link link{.bandwidth = value("wan_bandwidth", "bandwidth", unbounded) * gigabit_per_second,
                  .latency = value("wan_round_trip", "round_trip", no_value) * millisecond / 2};
  if (!file.links.emplace(ends, link).second) {
    throw InputError("the link from {} to {} is given twice; keep one", text("from"), text("to"));
  }
}

const std::vector<std::string>& link_keys() {
  static const std::vector<std::string> keys = {"from", "to", "bandwidth", "round_trip"};
  return keys;
}

void check_link_columns(const Table& table, const std::string& origin) {
  for (const Table::Column& column : table.columns) {
    if (is_remark(column.name) || index_of(link_keys(), column.name)) continue;
    throw InputError("{}: {} is not a column of a table of links; {}", origin, column.name,
                     suggestion(column.name, link_keys()));
  }
}

/// A row whose far end is nearly a site's name, where that site lacks this link, has a slip in it.
void refuse_misspelt_ends(const SiteFile& file, const Table& table, const std::string& origin) {
  for_each_row(table, origin, [&](const Table::Row& row) {
    for (const auto& [near, far] : {std::pair("from", "to"), std::pair("to", "from")}) {
      const auto site =
          find_site(file.sites, row.cells.at(index_named(table.columns, near).value_or(0)));
      const std::string& place = row.cells.at(index_named(table.columns, far).value_or(0));
      if (!site || find_site(file.sites, place)) continue;
      const auto meant =
          find_site(file.sites, likely_meant(place, names_of(file.sites)).value_or(""));
      if (meant && meant != site && !file.has_link(*site, *meant))
        throw InputError("{} is not a site; did you mean {}? If not, remove the row", place,
                         file.sites[*meant].name);
    }
  });
}

/// Rows about places that are not sites are passed over, so that one table serves many files.
void add_link_table(SiteFile& file, const InputFile& input) {
  const Table table = parse_table(input, {.texts = {"from", "to"}});
  check_link_columns(table, input.origin);
  std::vector<std::string> places;
  for (const Table::Row& row : table.rows) {
    const auto text = [&](const char* key) {
      const auto column = index_named(table.columns, key);
      return column ? table.columns[*column].with_unit(row.cells[*column]) : "";
    };
    at(fmt::format("{}:{}", input.origin, row.line), [&] {
      if (text("from").empty() || text("to").empty()) throw InputError("a link needs from and to");
      const auto from = find_site(file.sites, text("from"));
      const auto to = find_site(file.sites, text("to"));
      if (!from || !to || from == to) return;
      if (text("bandwidth").empty())
        throw InputError("this link has no bandwidth; give one, or leave the row out");
      add_link(file, text);
    });
    for (const char* end : {"from", "to"}) {
      if (!index_of(places, lower_case(text(end)))) places.push_back(lower_case(text(end)));
    }
  }
  for (const Site& site : file.sites) {
    if (index_of(places, lower_case(site.name))) continue;
    throw InputError("{} has no link for the site {}; {}", input.origin, site.name,
                     suggestion(site.name, places));
  }
  refuse_misspelt_ends(file, table, input.origin);
  if (file.sites.size() > 1 && file.links.empty())
    throw InputError("{} has no link that joins two of the sites; check their names", input.origin);
}

void add_site(SiteFile& file, const toml::node& node, Site site) {
  if (site.name.empty() || site.name.find('+') != std::string::npos ||
      find_site(file.sites, site.name)) {
    throw InputError(R"({}: each site needs a name of its own, without a "+", not "{}")",
                     place_of(node), site.name);
  }
  if (!file.sites.empty() && site.region.empty() != file.sites.front().region.empty()) {
    throw InputError("{}: give every site a region, or none", place_of(node));
  }
  if (file.sites.size() == most_sites)
    throw InputError("{}: at most {} sites are allowed", place_of(node), most_sites);
  file.sites.push_back(std::move(site));
}

}  // namespace

Link SiteFile::link(std::size_t from, std::size_t to) const {
  auto found = links.find({from, to});
  if (found == links.end()) found = links.find({to, from});
  return found != links.end() ? found->second : unspecified_link;
}

std::vector<std::size_t> SiteFile::select(const std::string& names) const {
  std::vector<std::size_t> chosen;
  for (const std::string& name : split(names, "+")) chosen.push_back(site_named(sites, name));
  std::ranges::sort(chosen);
  if (chosen.empty() || std::ranges::adjacent_find(chosen) != chosen.end()) {
    throw InputError("name each site to use once, joined by +");
  }
  return chosen;
}

SiteFile load_sites(const std::string& name, const std::filesystem::path& folder,
                    InputFiles& files) {
  const std::filesystem::path path = folder / name;
  const toml::table table = parse_toml(files.read(path));
  check_format_version(table, 1);
  refuse_unknown_keys(table, "a sites file", {"format_version", "site", "link", "links"});
  SiteFile file;
  for (const toml::node* node : elements_of(required(table, "site")))
    add_site(file, *node, read_site(*node, path.parent_path(), files));
  if (file.sites.empty()) throw InputError("{} has no [[site]]; add one", path.string());

  if (const toml::node* links = table.get("link")) {
    for (const toml::node* node : elements_of(*links)) {
      refuse_unknown_keys(*node, "a link", link_keys());
      const toml::table& link = *node->as_table();
      for (const char* end : {"from", "to"}) required(link, end);
      at(place_of(*node), [&] {
        add_link(file, [&](const char* key) {
          return link.contains(key) ? required_text(link, key) : "";
        });
      });
    }
  }
  if (table.contains("links")) {
    SiteFile listed{.sites = file.sites};
    add_link_table(listed, files.read(path.parent_path() / required_text(table, "links")));
    // A [[link]] wins over the table, both ways.
    std::erase_if(listed.links, [&](const auto& link) {
      return file.has_link(link.first.first, link.first.second);
    });
    file.links.merge(listed.links);
  }
  return file;
}

}  // namespace isopleth::training

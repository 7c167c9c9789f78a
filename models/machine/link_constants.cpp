#include "models/machine/link_constants.hpp"

#include <algorithm>

#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

/// What a rank would send, were the links as fast as their datasheets.
BytesPerSecond peak_bandwidth(const LinkMeasurement& link, const Fabric& ideal) {
  if (link.nodes == 1) {
    return link.exchange == Exchange::next_rank ? link_along(ideal, {link.ranks}).bandwidth
                                                : ring_through(ideal, {link.ranks}).link.bandwidth;
  }
  const BytesPerSecond card = ideal.between_nodes.bandwidth;
  // Parallel rings share all of a node's cards.
  if (link.exchange == Exchange::rings) return real(ideal.gpus_per_node) * card;
  // A node's last rank sends everything through its own.
  if (link.exchange == Exchange::next_rank) return card;
  // A rank's card carries the share that is for other nodes.
  return card * real(link.ranks - 1) / real(link.ranks - ideal.gpus_per_node);
}

/// nccl-tests gives busbw as if every collective were a ring, in which a rank sends 2(n - 1)/n of
/// an all-reduce's message. NCCL has shorter ways, and then the links carry less than busbw says.
class LinkReader {
 public:
  LinkReader(const ModelSpec& model, const LinkMeasurement& link, const Gpu& gpu,
             const Fabric& ideal, const std::vector<double>& start)
      : model_(model),
        link_(link),
        gpu_(gpu),
        ideal_(ideal),
        start_(start),
        peak_(peak_bandwidth(link, ideal)),
        message_rate_(link.bandwidth / (2 * (1 - 1 / real(link.ranks)))) {}

  LinkReading read() && {
    if (link_.nodes == 1) {
      read_within_node();
    } else {
      read_between_nodes();
    }
    if (link_.hop_latency) {
      set(link_.nodes == 1 ? "scale_up_latency_us" : "nic_latency_us",
          {*link_.hop_latency / microsecond});
    }
    return std::move(reading_);
  }

 private:
  void read_within_node() {
    if (link_.bandwidth <= peak_) return set("scale_up_efficiency", {link_.bandwidth / peak_});
    // A switch that sums takes the whole message from each GPU, and then its part of the result.
    read_as_in_switch("scale_up_efficiency", message_rate_ * (1 + 1 / real(link_.ranks)),
                      ideal_.mesh_links == 0);
  }

  void read_between_nodes() {
    // A tree sums within each node first, so the nodes exchange as if each were one rank.
    const BytesPerSecond by_tree = message_rate_ * 2 * (1 - 1 / real(link_.nodes));
    const bool may_be_tree = link_.is_all_reduce && ideal_.gpus_per_node > 1;
    const bool is_tree = may_be_tree && !link_.used_rings.value_or(link_.bandwidth <= peak_);
    const BytesPerSecond carried = is_tree ? by_tree : link_.bandwidth;
    if (is_tree && carried <= peak_) {
      note(
          "the sums were made within each node first, so a node's cards carried {} of their {} "
          "GB/s, and not the {} of busbw",
          in_gigabytes(carried), in_gigabytes(peak_), in_gigabytes(link_.bandwidth));
    } else if (may_be_tree && link_.nodes == 2 && !link_.used_rings && carried <= peak_) {
      note(
          "it is read as a ring, but on two nodes NCCL often takes a tree, whose cards would "
          "have carried only {} GB/s; NCCL_ALGO=Ring or all_gather_perf leaves no doubt",
          in_gigabytes(by_tree));
    }
    // The same bytes passed through the nodes, so those are at least as fast.
    const bool crosses_nodes = link_.exchange == Exchange::rings && ideal_.gpus_per_node > 1;
    const double within = crosses_nodes ? link_.bandwidth / ideal_.within_node.bandwidth : 0;
    if (within > start_of("scale_up_efficiency"))
      set("scale_up_efficiency", {.value = std::min(1.0, within), .is_fixed = false});

    constexpr double busy_link = 0.75;
    if (carried > peak_) {
      // Switches of the network that sum take the message once from each node.
      read_as_in_switch("nic_efficiency", message_rate_, true);
    } else if (within > std::max(busy_link, carried / peak_)) {
      note(
          "the links within the nodes set its pace, so it shows only that nic_efficiency is at "
          "least {:.2f}; a run with NCCL_TESTS_SPLIT_MASK={} measures the cards alone",
          carried / peak_, ideal_.gpus_per_node - 1);
      set("nic_efficiency",
          {.value = std::max(carried / peak_, start_of("nic_efficiency")), .is_fixed = false});
    } else {
      set("nic_efficiency", {carried / peak_});
    }
  }

  /// The switches set the pace of such a run and not the links, so what those `carried` is only the
  /// least that they can. The models time an all-reduce as a ring, and come nearest at full rate.
  void read_as_in_switch(const char* efficiency, BytesPerSecond carried, bool has_switch) {
    if (!link_.is_all_reduce || link_.used_rings.value_or(false) || !has_switch ||
        carried > peak_) {
      throw InputError("it shows {} GB/s, above the {} GB/s of {}; give the right {}",
                       in_gigabytes(link_.bandwidth), in_gigabytes(peak_), gpu_.description,
                       link_.nodes == 1 ? "gpu" : "gpu and nic_bandwidth");
    }
    note(
        "busbw is {} GB/s on links of {}, so the switches made the sums and the links carried {} "
        "GB/s. No ring is as fast, and {} starts at 1, which is nearest; a log of all_gather_perf "
        "measures it{}",
        in_gigabytes(link_.bandwidth), in_gigabytes(peak_), in_gigabytes(carried), efficiency,
        link_.nodes == 1 ? "" : ". If the cards are faster, give nic_bandwidth");
    set(efficiency, {.value = 1, .is_fixed = false});
  }

  static std::string in_gigabytes(BytesPerSecond rate) { return readable_number(rate / gigabyte); }

  template <class... Args>
  void note(fmt::format_string<Args...> sentence, Args&&... args) {
    reading_.notes.push_back(fmt::format(sentence, std::forward<Args>(args)...));
  }

  [[nodiscard]] double start_of(const char* name) const {
    const auto index = index_named(model_.constants, name);
    return index ? start_[*index] : 0;
  }

  void set(const char* name, LoggedConstant constant) {
    if (const auto index = index_named(model_.constants, name))
      reading_.constants[*index] = constant;
  }

  const ModelSpec& model_;
  const LinkMeasurement& link_;
  const Gpu& gpu_;
  const Fabric& ideal_;
  const std::vector<double>& start_;
  BytesPerSecond peak_;
  /// Of an all-reduce: its size over its time.
  BytesPerSecond message_rate_;
  LinkReading reading_;
};

}  // namespace

LinkReading link_constants(const ModelSpec& model, LinkMeasurement link, const Gpu& gpu,
                           Fabric ideal, const std::vector<double>& start) {
  // A log names hosts, and those of one rack are one node.
  if (ideal.machine.is_rack()) link.nodes = parts_of(link.ranks, ideal.machine.gpus_per_node);
  ideal.gpus = link.ranks;
  ideal.gpus_per_node = link.ranks / link.nodes;
  return LinkReader(model, link, gpu, ideal, start).read();
}

}  // namespace isopleth

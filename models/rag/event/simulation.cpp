// Every question, through every call. Each replica of the LLM is a pool of `serving`.
#include <cmath>
#include <deque>
#include <optional>
#include <utility>

#include <boost/random/exponential_distribution.hpp>
#include <boost/random/mersenne_twister.hpp>
#include <boost/random/uniform_int_distribution.hpp>
#include <boost/random/uniform_real_distribution.hpp>

#include "models/rag/plan/deployment.hpp"
#include "models/serving/event/latency_sample.hpp"
#include "models/serving/event/pool.hpp"

namespace isopleth::rag {
namespace {

using serving::RequestId;

/// The first waves all start together, and are not measured.
constexpr Count waves = 10;
constexpr Count waves_to_settle = 3;
constexpr Count fewest_questions = 1000;
/// Random arrivals need more, since a tail is made of a few bursts.
constexpr Count fewest_arrivals = 10'000;

struct Question {
  const std::vector<Call>* calls;
  /// Its next call, and the request that its next call to the LLM is.
  std::size_t call = 0;
  RequestId request = 0;
  Seconds entered = 0;
  /// When it was asked, and when its latest call to the LLM gave a first token.
  Seconds asked = 0, first_token = unbounded;

  [[nodiscard]] const Call& current() const { return (*calls)[call]; }
};

/// GPUs: a replica of the LLM, a place for small models, or both.
struct Host {
  std::optional<serving::Pool> llm;
  Count llm_calls = 0;
  std::deque<Question*> waiting;
  std::vector<Question*> batch;
  /// While a batch runs, or its own event is being handled.
  bool is_held = false;
};

class Simulation {
 public:
  /// With a `rate`, questions arrive at random, and `concurrency` only sets the run's length.
  Simulation(const Deployment& deployment, Count concurrency, std::optional<double> rate,
             std::uint64_t seed)
      : on_(deployment),
        rate_(rate),
        arrivals_(~seed),
        settled_after_(waves_to_settle * concurrency),
        hosts_(static_cast<std::size_t>(deployment.replicas + deployment.small_gpus)),
        searching_(static_cast<std::size_t>(deployment.searchers)),
        agenda_(hosts_.size() + searching_.size() + 2) {
    draw_questions(std::max(waves * concurrency, rate ? fewest_arrivals : fewest_questions), seed);
    for (Count i = 0; i < on_.replicas; ++i)
      hosts_[static_cast<std::size_t>(i)].llm.emplace(on_.generator->scenario().fleet,
                                                      serving::Role{}, run_log_);
    for (std::size_t i = searching_.size(); i-- > 0;) idle_searchers_.push_back(i);
    while (std::cmp_less(started_, rate ? 1 : concurrency)) ask();
  }

  /// Until no question is left to start.
  Performance run() {
    while (started_ < questions_.size() || answered_ <= settled_after_) {
      const auto [time, actor] = agenda_.next();
      now_ = time;
      if (actor < hosts_.size()) {
        serve_host(actor);
      } else if (actor < front_end()) {
        finish_search(actor - hosts_.size());
      } else if (actor == front_end()) {
        deliver();
      } else {
        ask();
      }
    }
    const double answered = real(answered_ - settled_after_);
    sums_.rate = answered / (now_ - settled_at_);
    for (Seconds& time : sums_.times) time /= answered;
    for (double& use : sums_.use) use /= now_ - settled_at_;
    const Seconds target = on_.pipeline->load.ttft_slo;
    sums_.attainment =
        real(std::ranges::count_if(ttfts_, [&](Seconds ttft) { return ttft <= target; })) /
        answered;
    sums_.ttft = serving::latency_of(ttfts_);
    sums_.e2e = serving::latency_of(latencies_);
    return sums_;
  }

 private:
  [[nodiscard]] std::size_t front_end() const { return hosts_.size() + searching_.size(); }

  void draw_questions(Count count, std::uint64_t seed) {
    const Flow& flow = on_.pipeline->flow;
    boost::random::mt19937_64 random(seed);
    const boost::random::uniform_int_distribution<std::size_t> any(0, flow.questions.size() - 1);
    const boost::random::uniform_real_distribution<double> spread(-1, 1);
    const auto whole = [](double tokens) {
      return static_cast<std::int32_t>(std::max(1.0, std::round(tokens)));
    };
    std::vector<Request> requests;
    while (std::ssize(questions_) < count) {
      questions_.push_back({.calls = &flow.questions[any(random)],
                            .request = static_cast<RequestId>(requests.size())});
      for (const Call& call : *questions_.back().calls) {
        if (!is_llm(call.stage)) continue;
        requests.push_back({.input = whole(call.input),
                            .output = whole(call.output * (1 + flow.spread * spread(random)))});
        asked_by_.push_back(questions_.size() - 1);
      }
    }
    run_log_.requests = serving::Ledger<serving::Progress>(requests.size());
    workload_.requests = SharedSpan(std::move(requests));
  }

  void ask() {
    Question& question = questions_[started_++];
    question.asked = now_;
    dispatch(question);
    if (!rate_) return;
    const Seconds gap = boost::random::exponential_distribution<double>(*rate_)(arrivals_);
    agenda_.set(front_end() + 1, started_ < questions_.size() ? now_ + gap : unbounded);
  }

  void finish_call(Question& question) {
    sums_.times.at(question.current().stage) += now_ - question.entered;
    if (++question.call < question.calls->size()) return dispatch(question);
    if (++answered_ == settled_after_) {
      sums_ = {};
      settled_at_ = now_;
    } else if (answered_ > settled_after_) {
      ttfts_.push_back(std::min(question.first_token, now_) - question.asked);
      latencies_.push_back(now_ - question.asked);
    }
    if (!rate_ && started_ < questions_.size()) ask();
  }

  void dispatch(Question& question) {
    question.entered = now_;
    const Stage stage = question.current().stage;
    if (is_llm(stage)) {
      in_front_end_.push_back(&question);
      schedule_delivery();
    } else if (stage == search) {
      for_search_.push_back(&question);
      start_search();
    } else {
      const auto first = hosts_.begin() + (on_.shares_gpus() ? 0 : on_.replicas);
      const auto host = std::ranges::min_element(first, hosts_.end(), {}, [](const Host& one) {
        return std::pair(one.waiting.size() + one.batch.size(), one.llm_calls);
      });
      host->waiting.push_back(&question);
      if (host->llm) host->llm->interrupt(0, now_);
      wake(static_cast<std::size_t>(host - hosts_.begin()));
    }
  }

  void schedule_delivery() {
    agenda_.set(front_end(), in_front_end_.empty() ? unbounded
                                                   : in_front_end_.front()->entered +
                                                         on_.generator->scenario().front_end);
  }

  void deliver() {
    const auto host = std::ranges::min_element(hosts_.begin(), hosts_.begin() + on_.replicas, {},
                                               &Host::llm_calls);
    ++host->llm_calls;
    host->llm->submit(in_front_end_.front()->request++, now_);
    in_front_end_.pop_front();
    schedule_delivery();
    wake(static_cast<std::size_t>(host - hosts_.begin()));
  }

  void wake(std::size_t number) {
    const Host& host = hosts_[number];
    if (!host.is_held) agenda_.set(number, host.llm ? host.llm->next_event() : now_);
  }

  /// Small models go first, whenever the LLM ends a step.
  void serve_host(std::size_t number) {
    Host& host = hosts_[number];
    if (!std::exchange(host.is_held, true) && host.llm) {
      for (const RequestId id : host.llm->finish_next()) {
        --host.llm_calls;
        questions_[asked_by_[id]].first_token = run_log_.requests[id].first_token;
        finish_call(questions_[asked_by_[id]]);
      }
    }
    for (Question* question : std::exchange(host.batch, {})) finish_call(*question);
    if (!host.waiting.empty()) return agenda_.set(number, now_ + start_batch(host));
    host.is_held = false;
    if (host.llm) host.llm->resume(now_);
    agenda_.set(number, host.llm ? host.llm->next_event() : unbounded);
  }

  /// Of the stage that has waited longest.
  Seconds start_batch(Host& host) {
    const Stage stage = host.waiting.front()->current().stage;
    double tokens = 0;
    for (auto next = host.waiting.begin();
         next != host.waiting.end() && std::ssize(host.batch) < on_.batch;) {
      if ((*next)->current().stage == stage) {
        tokens += (*next)->current().input;
        host.batch.push_back(*next);
        next = host.waiting.erase(next);
      } else {
        ++next;
      }
    }
    const Seconds time = on_.batch_time(stage, tokens);
    const double calls = real(std::ssize(host.batch));
    sums_.use.at(stage) +=
        (on_.shares_gpus() ? time : calls * on_.least_time(stage, tokens / calls)) /
        real(on_.small_hosts());
    return time;
  }

  void start_search() {
    if (for_search_.empty() || idle_searchers_.empty()) return;
    const std::size_t searcher = idle_searchers_.back();
    idle_searchers_.pop_back();
    searching_[searcher] = for_search_.front();
    for_search_.pop_front();
    const Seconds time = on_.search_time(searching_[searcher]->current().input);
    sums_.use[search] += time / real(on_.searchers);
    agenda_.set(hosts_.size() + searcher, now_ + time);
  }

  void finish_search(std::size_t searcher) {
    Question& question = *searching_[searcher];
    agenda_.set(hosts_.size() + searcher, unbounded);
    idle_searchers_.push_back(searcher);
    start_search();
    finish_call(question);
  }

  const Deployment& on_;
  std::optional<double> rate_;
  boost::random::mt19937_64 arrivals_;
  Count settled_after_;
  std::vector<Question> questions_;
  serving::Workload workload_;
  serving::RunLog run_log_{.workload = workload_};
  /// For each request, its question.
  std::vector<std::size_t> asked_by_;

  std::vector<Host> hosts_;
  std::vector<Question*> searching_;
  std::vector<std::size_t> idle_searchers_;
  std::deque<Question*> for_search_, in_front_end_;
  /// Of the hosts, the searchers, the LLM's front end, and the next arrival.
  events::Agenda agenda_;

  Seconds now_ = 0, settled_at_ = 0;
  std::size_t started_ = 0;
  Count answered_ = 0;
  Performance sums_;
  std::vector<Seconds> ttfts_, latencies_;
};

}  // namespace

Performance simulate(const Deployment& deployment, Count concurrency, std::uint64_t seed) {
  return Simulation(deployment, concurrency, std::nullopt, seed).run();
}

Performance simulate_open(const Deployment& deployment, Count under_way, std::uint64_t seed) {
  return Simulation(deployment, under_way, deployment.pipeline->load.rate, seed).run();
}

}  // namespace isopleth::rag

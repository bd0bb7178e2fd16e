#include <fmt/core.h>

#include "e2e/bench/rows.h"
#include "federation/client/call.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;

struct Rate {
  std::string name;
  std::string unit;
  double value = 0;
};

double PerSecond(size_t count, double seconds) { return static_cast<double>(count) / seconds; }

// It only counts lines. To parse them would time this process, which is slower than either server.
double EventRate(const Server& server, const Objects& objects, size_t count, size_t changes) {
  size_t started = 0;
  size_t events = 0;
  base::Signal heard(Loop());
  const auto await = [&](const size_t& number, size_t wanted) {
    const base::Instant end = Now() + 2min;
    while (number < wanted) {
      Loop().Run(heard.WaitFor(1s));
      if (Now() > end) throw std::runtime_error(fmt::format("the watches stopped after {} events", events));
    }
  };
  const api::Json list = server.Call({.target = objects.Collection() + "?limit=1"});
  const client::Request watch{.target = fmt::format("{}?watch=true&resourceVersion={}", objects.Collection(),
                                                    api::StringAt(list, {"metadata", "resourceVersion"})),
                              .accept = std::string(client::kAcceptMetadata),
                              .timeout = 10min,
                              .on_data = [&, first = true](std::string_view bytes) mutable {
                                if (std::exchange(first, false)) ++started;
                                for (size_t at = bytes.find('\n'); at != bytes.npos;
                                     at = bytes.find('\n', at + 1))
                                  ++events;
                                heard.Notify();
                              }};
  std::vector<Server> watchers;
  std::vector<base::Task<client::Response>> watches;
  while (watches.size() < count) {
    watches.push_back(watchers.emplace_back(server.endpoint).transport->Send(watch));
    await(started, watches.size());
  }
  return PerSecond(changes * count, Timed([&] {
                     Drive(server, changes, [&](size_t i) { return objects.Apply(i, 2); });
                     await(events, changes * count);
                   }));
}

std::vector<Rate> RatesOf(const client::Endpoint& endpoint, const Trial& trial) {
  const Server server(endpoint);
  const Objects objects{Shape::Secret(), "bench"};
  server.CreateNamespace(objects.ns);
  const auto rate = [&](size_t count, const std::function<client::Request(size_t)>& make,
                        size_t clients = kClients) {
    return PerSecond(count, Timed([&] { Drive(server, count, make, clients); }));
  };
  const size_t count = trial.Size(10'000);
  std::vector<Rate> rates{
      {"create", "requests/s", rate(count, [&](size_t i) { return objects.Create(i, 0); })},
      {"apply", "requests/s", rate(count, [&](size_t i) { return objects.Apply(i, 1); })},
      {"get", "requests/s",
       rate(count, [&](size_t i) { return client::Request{.target = objects.Path(i)}; })},
      {fmt::format("list of {}", count), "lists/s",
       rate(
           trial.Size(10),
           [&](size_t) {
             return client::Request{.target = objects.Collection(), .on_data = [](std::string_view) {}};
           },
           1)}};

  const size_t watchers = trial.Size(500);
  rates.push_back({fmt::format("{} watchers", watchers), "events/s",
                   EventRate(server, objects, watchers, trial.Size(500))});
  return rates;
}

}  // namespace

void MeasureApi(const Trial& trial) {
  std::vector<Rate> ours;
  std::vector<Rate> theirs;
  double our_start = 0;
  double their_start = 0;
  const auto measure_hub = [&] {
    Federation federation;
    federation.StopHub();
    our_start = Timed([&] { federation.StartHub(); });
    ours = RatesOf(federation.Hub().Target(), trial);
  };
  const auto measure_kubernetes = [&] {
    Member member("api", {.audit = false, .etcd = std::make_shared<Etcd>(ScratchOnDisk())});
    member.Start();
    member.Stop();
    their_start = Timed([&] { member.Start(); });
    theirs = RatesOf(member.Endpoint(), trial);
  };
  trial.InTurn(measure_hub, measure_kubernetes);
  for (size_t i = 0; i < ours.size(); ++i)
    trial.report.Add("API: " + ours[i].name, ours[i].unit, ours[i].value,
                     Baseline{"kube-apiserver", theirs[i].value}, {.at_least = 5});
  trial.report.Add("API: ready after a start", "s", our_start, Baseline{"kube-apiserver", their_start},
                   {.at_most = 0.05});
}

void MeasureApiOnEtcd(const Trial& trial) {
  const auto etcd = std::make_shared<Etcd>(ScratchOnDisk());
  std::vector<Rate> ours;
  std::vector<Rate> theirs;
  trial.InTurn(
      [&] {
        ours =
            RatesOf(Federation(UniqueName("fed"), {"--etcd-servers=" + etcd->Url()}).Hub().Target(), trial);
      },
      [&] { theirs = RatesOf(Member("api", {.audit = false, .etcd = etcd}).Endpoint(), trial); });
  for (size_t i = 0; i < ours.size(); ++i)
    trial.report.Add("API on etcd: " + ours[i].name, ours[i].unit, ours[i].value,
                     Baseline{"kube-apiserver", theirs[i].value}, {.at_least = 1});
}

}  // namespace kubefed::e2e

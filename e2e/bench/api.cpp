#include <fmt/core.h>

#include "e2e/bench/rows.h"

namespace kubefed::e2e {
namespace {

struct Rate {
  std::string name;
  std::string unit;
  double value = 0;
};

double PerSecond(size_t count, double seconds) { return static_cast<double>(count) / seconds; }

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
       rate(trial.Size(10), [&](size_t) { return client::Request{.target = objects.Collection()}; }, 1)}};

  std::vector<Server> watchers;
  while (watchers.size() < trial.Size(500)) watchers.emplace_back(endpoint);
  Arrivals arrivals(watchers, objects);
  const size_t changes = trial.Size(500);
  const double seconds = arrivals.Time(
      2, changes, [&] { Drive(server, changes, [&](size_t i) { return objects.Apply(i, 2); }); });
  rates.push_back({fmt::format("{} watchers", watchers.size()), "events/s",
                   PerSecond(changes * watchers.size(), seconds)});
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

#include "e2e/simulation/workload_world.h"

#include <numeric>

#include <fmt/format.h>

#include "federation/api/json/yaml.h"
#include "federation/api/schema/names.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;
using api::Json;

constexpr int kSteps = 30;
constexpr base::Duration kSoak = 10s;

api::Key Web() { return {"deployments.apps", "default", "web"}; }

std::string ImageOf(const Json& deployment) {
  return std::string(
      api::StringAt(api::ArrayAt(deployment, {"spec", "template", "spec", "containers"}).at(0), {"image"}));
}
int64_t Asked(const Json& deployment) { return api::IntAt(deployment, {"spec", "replicas"}).value_or(0); }
int64_t Serving(const Json& deployment) {
  return std::min(Asked(deployment), api::IntAt(deployment, {"status", "availableReplicas"}).value_or(0));
}

Json CopyIn(const ModelMember& member) {
  const api::ObjectPtr copy = member.Registry().Find(Web());
  return copy ? copy->Parse() : Json();
}

bool LooksDone(const Json& deployment) {
  const api::JsonArray& conditions = api::ArrayAt(deployment, {"status", "conditions"});
  return !conditions.empty() && api::StringAt(conditions[0], {"status"}) == "True" &&
         api::IntAt(deployment, {"status", "observedGeneration"}) ==
             api::IntAt(deployment, {"metadata", "generation"});
}

int64_t Sum(const std::vector<int64_t>& counts) {
  return std::accumulate(counts.begin(), counts.end(), int64_t{0});
}

}  // namespace

std::vector<std::string> WorkloadWorld::Run() {
  Assemble();
  Declare();
  for (int step = 0; step < kSteps && broken_.empty(); ++step) {
    Step();
    LetTimePass();
  }
  Heal();
  for (const auto& [name, member] : members) SetDraining(name, false);
  if (image_.starts_with("broken")) image_ = "good-last";
  Declare();
  clock.Advance(5min);
  Require(Sum(Shares()) == total_ && LooksDone(hub->registry.Find(Web())->Parse()),
          "it ends done, with an exact sum");
  if (broken_.empty()) CheckFailover();
  return broken_;
}

void WorkloadWorld::Step() {
  const std::string name = Draw({"oslo", "paris", "tokyo"});
  const std::string_view deed = Draw(
      {"edit", "edit", "scale", "crash", "partition", "flake", "heal", "heal", "drain", "undrain", "wait"});
  Record(name, deed);
  if (deed == "edit" && staged_) {
    image_ = fmt::format("{}-{}", Draw({"good", "good", "broken"}), transcript.size());
    Declare();
  } else if (deed == "scale" || deed == "edit") {
    const int64_t before = total_;
    int64_t& replaced = earlier_totals_.try_emplace(clock.Now(), total_).first->second;
    replaced = std::min(replaced, std::exchange(total_, Draw({1, 4, 6, 9})));
    // The image tells the revisions apart. An edit that only raises the count is not staged, and keeps it.
    if (staged_ && total_ < before) image_ = fmt::format("good-{}", transcript.size());
    Declare();
  } else if (deed == "crash") {
    RestartHub(Draw<base::Duration>({0s, 20s}));
  } else if (deed.ends_with("drain")) {
    SetDraining(name, deed == "drain");
  } else if (deed == "wait") {
    clock.Advance(6min);
  } else {
    members.at(name).Partition(deed == "partition");
    members.at(name).SetFaultPercent(deed == "flake" ? 25 : 0);
  }
}

void WorkloadWorld::Declare() {
  Json deployment = api::ParseYaml(fmt::format(R"(
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {{federation.kubernetes.io/deployment-preferences: '{{"clusters": {{"*": {{"weight": 1}}}}}}'}}
spec:
  replicas: {}
  selector: {{matchLabels: {{app: web}}}}
  template: {{metadata: {{labels: {{app: web}}}}, spec: {{containers: [{{name: app, image: {}}}]}}}})",
                                               total_, image_));
  first_total_of_image_.try_emplace(image_, total_);
  if (staged_) {
    api::Ensure(deployment, {"metadata", "annotations", api::kRollout}) =
        fmt::format(R"({{"waves": ["{0}=oslo", "{0}=paris"], "soak": "{1}"}})", api::kNameLabel,
                    base::FormatDuration(kSoak));
  }
  Write("user", *hub->api, Web(), deployment, "apply");
}

void WorkloadWorld::SetDraining(const std::string& name, bool draining) {
  if (draining) ever_drained_.insert(name);
  PatchCluster(name, At({"metadata", "annotations", api::kDraining}, draining ? "true" : "false"));
}

void WorkloadWorld::HubChanged(const registry::Change& change) {
  if (change.Key() != Web() || !LooksDone(change.after->Parse())) return;
  const std::string image = ImageOf(change.after->Parse());
  for (const auto& [name, member] : members)
    Require(healthy_since_.contains({name, image}),
            "done means that every cluster has been healthy with this revision");
}

void WorkloadWorld::MemberChanged(const std::string& name, const registry::Change& change) {
  if (change.Key() != Web()) return;
  Require(change.after != nullptr, "a selected copy stays");
  const Json after = change.after->Parse();
  const Json before = change.before ? change.before->Parse() : Json();
  Record(name, "runs", {}, fmt::format("{} of {}, {}", Serving(after), Asked(after), ImageOf(after)));
  if (Serving(after) > Serving(before)) last_gain_[name] = clock.Now();
  if (api::IntAt(before, {"metadata", "generation"}) == api::IntAt(after, {"metadata", "generation"})) return;
  if (staged_) CheckWaves(name, ImageOf(after));
  Require(ever_drained_.contains(name) || !staged_ ||
              Asked(after) >= first_total_of_image_.at(ImageOf(after)) / 3,
          "a cluster that waits for its wave is not scaled down");
  if (!staged_ && Serving(after) < Serving(before)) CheckScaleDown(name, before);
  last_write_[name] = clock.Now();
  pods_.Spawn(RunPods(name, change.after));
}

base::Task<> WorkloadWorld::RunPods(std::string name, api::ObjectPtr deployment) {
  const Json spec = deployment->Parse();
  const auto start_up = Draw<base::Duration>({10ms, 2s, 40s});
  co_await clock.Sleep(start_up);
  const auto report = [&](Json& live) {
    const auto generation = api::IntAt(spec, {"metadata", "generation"});
    if (api::IntAt(live, {"metadata", "generation"}) != generation) return;
    const bool fails = ImageOf(spec).starts_with("broken") && Asked(spec) > 0;
    api::Ensure(live, {"status"}) = api::ParseYaml(
        fmt::format("{{observedGeneration: {0}, replicas: {1}, updatedReplicas: {1}, availableReplicas: {2}, "
                    "conditions: [{{type: Progressing, status: '{3}'}}]}}",
                    *generation, Asked(spec), fails ? 0 : Asked(spec), fails ? "False" : "True"));
    if (!fails) healthy_since_.try_emplace({name, ImageOf(spec)}, clock.Now());
  };
  co_await members.at(name).Registry().Edit(Web(), report);
}

void WorkloadWorld::CheckWaves(const std::string& name, const std::string& image) {
  for (auto earlier = members.begin(); earlier->first != name; ++earlier) {
    const auto healthy = healthy_since_.find({earlier->first, image});
    Require(healthy != healthy_since_.end() && clock.Now() - healthy->second >= kSoak,
            "a wave starts only when those before it have soaked");
  }
}

void WorkloadWorld::CheckScaleDown(const std::string& name, const Json& before) {
  if (members.at(name).LastWriteWasLate()) return;
  // The hub may have decided before it heard that they had come up.
  if (clock.Now() - last_gain_[name] < ModelMember::kLongestDelay) return;
  // The assignment may be for any total since the member's last write, and have waited for a way there.
  int64_t asked = total_;
  for (auto earlier = earlier_totals_.lower_bound(last_write_[name] - ModelMember::kLongestDelay - 5s);
       earlier != earlier_totals_.end(); ++earlier) {
    asked = std::min(asked, earlier->second);
  }
  int64_t serving = 0;
  for (const auto& [each, member] : members) serving += Serving(CopyIn(member));
  Require(serving >= asked, fmt::format("up comes before down: {} went down from {}", name, Serving(before)));
}

void WorkloadWorld::CheckFailover() {
  const std::vector<int64_t> home = Shares();
  for (int flap = 0; flap < 4; ++flap) {
    members.at("tokyo").Partition(flap % 2 == 0);
    clock.Advance(flap % 2 == 0 ? 4min : 30s);
  }
  Require(Shares() == home, "a flapping member moves nothing");
  for (const char* name : {"paris", "tokyo"}) members.at(name).Partition(true);
  clock.Advance(7min);
  Require(Shares() == home, "a hub that has lost most of its members moves nothing");
  members.at("paris").Partition(false);
  clock.Advance(7min);
  Require(Sum(Shares()) == total_ + home.back(), "the others take a lost member's share");
  Heal();
  clock.Advance(4min);
  Require(Shares() == home, "it gets its share back");
}

std::vector<int64_t> WorkloadWorld::Shares() const {
  std::vector<int64_t> shares;
  shares.reserve(members.size());
  for (const auto& [name, member] : members) shares.push_back(Asked(CopyIn(member)));
  return shares;
}

void WorkloadWorld::Require(bool holds, std::string_view promise) {
  if (holds) return;
  Record("broken:", promise);
  broken_.emplace_back(promise);
}

}  // namespace kubefed::e2e

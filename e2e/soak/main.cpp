// soak [KILLS [SEED]]
// Kills the real hub again and again under load, while real members freeze and return. Fails if an
// acknowledged write is lost, an object of a member's own is touched, or a copy is wrong or left behind.
// The seed fixes the choices but not the timing.
#include <algorithm>
#include <array>
#include <iostream>
#include <random>

#include <fmt/core.h>

#include "e2e/harness/federation.h"
#include "e2e/harness/os/wait.h"
#include "federation/api/schema/names.h"
#include "federation/client/curl_transport.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMembers = 3;
constexpr size_t kWriters = 8;
constexpr size_t kNamesPerWriter = 8;
constexpr size_t kNames = kWriters * kNamesPerWriter;
const std::string kCollection = "/api/v1/namespaces/soak/configmaps";

// A ConfigMap holds the number of the write that made it. Its name is "o" and its index.
struct State {
  int64_t write = 0;     // Zero: absent.
  unsigned members = 0;  // A bit for each selected member.
};

struct Slot {
  State acknowledged;
  std::optional<State> unanswered;  // It may or may not have happened.
};

std::string NameOf(size_t index) { return fmt::format("o{}", index); }

// Each member has objects of its own: under some of the hub's names, and under names that the hub never uses.
bool IsForeign(size_t member, size_t index) { return index % 9 == member; }
constexpr size_t kNamesInMembers = kNames + 9;

api::Json ConfigMap(size_t index, int64_t write) {
  api::Json object = api::JsonObject{{"apiVersion", "v1"}, {"kind", "ConfigMap"}};
  api::Ensure(object, {"metadata", "name"}) = NameOf(index);
  api::Ensure(object, {"data", "write"}) = std::to_string(write);
  return object;
}

using Listing = std::map<std::string, api::Json>;

Listing List(ApiClient& server) {
  Listing objects;
  const api::Json list = server.Get(kCollection);
  for (const api::Json& item : api::ArrayAt(list, {"items"}))
    objects.emplace(api::StringAt(item, {"metadata", "name"}), item);
  return objects;
}

int64_t WriteIn(const Listing& objects, size_t index) {
  const auto found = objects.find(NameOf(index));
  return found == objects.end() ? 0
                                : std::stoll(std::string(api::StringAt(found->second, {"data", "write"})));
}

class Soak {
 public:
  explicit Soak(unsigned seed) : random_(seed) {
    const std::string ns = "{apiVersion: v1, kind: Namespace, metadata: {name: soak}}";
    for (size_t member = 0; member < kMembers; ++member) {
      ApiClient& api = members_[member]->Api();
      api.CreateAll(ns);
      for (size_t index = 0; index < kNamesInMembers; ++index) {
        if (IsForeign(member, index)) api.Create(kCollection, ConfigMap(index, -1));
      }
      foreign_[member] = List(api);
      federation_.Join(*members_[member], fmt::format("member={}", member));
    }
    federation_.Hub().CreateAll(ns);
  }

  void Run(int kills) {
    for (int kill = 1; kill <= kills; ++kill) {
      Member& chosen = *members_[random_() % kMembers];
      random_() % 3 == 0 ? chosen.Freeze() : chosen.Thaw();
      KillUnderLoad();
      federation_.StartHub();
      CheckHub();
      // Later writes would cover up a copy that a kill had left wrong.
      if (kill % 5 != 0 && kill != kills) continue;
      AwaitMembers();
      std::cout << fmt::format("{} kills, {} writes acknowledged, members as they should be\n", kill,
                               acknowledged_)
                << std::flush;
    }
    for (size_t index = 0; index < kNames; ++index)
      federation_.Hub().Delete(kCollection + "/" + NameOf(index));
    slots_ = {};
    AwaitMembers();
    federation_.StopHub();
    if (acknowledged_ == 0) throw std::runtime_error("no write was acknowledged");
    std::cout << "No acknowledged write lost, no foreign object touched, no copy left.\n";
  }

  [[nodiscard]] std::string HubLog() const { return federation_.HubLog(); }

 private:
  client::Request RequestFor(size_t index, State state) {
    const std::string path = kCollection + "/" + NameOf(index);
    if (state.write == 0) return {"DELETE", path};
    std::string selected = "none";
    for (size_t member = 0; member < kMembers; ++member) {
      if (((state.members >> member) & 1U) != 0) selected += fmt::format(",{}", member);
    }
    api::Json object = ConfigMap(index, state.write);
    api::Ensure(object, {"metadata", "annotations", api::kClusterSelector}) = "member in (" + selected + ")";
    // Some edits leave it no member.
    api::Ensure(object, {"metadata", "annotations", api::kConfirmRemovals}) = std::to_string(state.write);
    if (slots_[index].acknowledged.write == 0) return {"POST", kCollection, api::Serialize(object)};
    return {"PATCH", path, api::Serialize(object), "application/merge-patch+json"};
  }

  // Each writer has names of its own, so a name has one write under way at most.
  base::Task<> WriteUntilKilled(client::Transport& hub, size_t writer) {
    for (;;) {
      const size_t index = writer * kNamesPerWriter + random_() % kNamesPerWriter;
      Slot& slot = slots_[index];
      State next{++writes_, static_cast<unsigned>(random_() % (1U << kMembers))};
      if (slot.acknowledged.write != 0 && random_() % 3 == 0) next = {};
      slot.unanswered = next;
      const client::Response response = co_await hub.Send(RequestFor(index, next));
      if (response.code == 0) co_return;
      if (!response.Ok()) throw api::StatusError(response.Failure());
      slot = {next};
      ++acknowledged_;
    }
  }

  void KillUnderLoad() {
    const auto hub = client::CurlConnector(loop_)(federation_.Hub().Target());
    std::vector<base::Task<>> writers(kWriters);
    for (size_t writer = 0; writer < kWriters; ++writer) writers[writer] = WriteUntilKilled(*hub, writer);
    // From while the syncers are still listing to when they are at full speed.
    loop_.Run(loop_.Sleep(random_() % 1000 * 1ms));
    federation_.KillHub();
    for (auto& writer : writers) loop_.Run(std::move(writer));
  }

  void CheckHub() {
    const Listing objects = List(federation_.Hub());
    for (size_t index = 0; index < kNames; ++index) {
      Slot& slot = slots_[index];
      const int64_t found = WriteIn(objects, index);
      slot = {slot.unanswered && slot.unanswered->write == found ? *slot.unanswered : slot.acknowledged};
      if (found != slot.acknowledged.write)
        throw std::runtime_error(fmt::format("the hub acknowledged write {} of {} and has write {}",
                                             slot.acknowledged.write, NameOf(index), found));
    }
  }

  void CheckMember(size_t member) {
    Listing objects = List(members_[member]->Api());
    for (const auto& [name, original] : foreign_[member]) {
      if (objects[name] != original) throw std::runtime_error("its own " + name + " was touched");
    }
    for (size_t index = 0; index < kNames; ++index) {
      const State& state = slots_[index].acknowledged;
      const int64_t wanted = ((state.members >> member) & 1U) != 0 ? state.write : 0;
      if (!IsForeign(member, index) && WriteIn(objects, index) != wanted)
        throw std::runtime_error(fmt::format("{} has write {}, not {} (0 is absent)", NameOf(index),
                                             WriteIn(objects, index), wanted));
    }
  }

  void AwaitMembers() {
    for (Member* member : members_) member->Thaw();
    for (size_t member = 0; member < kMembers; ++member) {
      Eventually(
          members_[member]->Name() + " converges",
          [&] {
            CheckMember(member);
            return true;
          },
          2min);
    }
  }

  std::vector<Member*> members_ = SharedMembers(kMembers);
  Federation federation_;
  base::EventLoop loop_;
  std::mt19937 random_;
  std::array<Listing, kMembers> foreign_;
  std::array<Slot, kNames> slots_;
  int64_t writes_ = 0;
  int64_t acknowledged_ = 0;
};

}  // namespace
}  // namespace kubefed::e2e

int main(int count, char** words) {
  std::optional<kubefed::e2e::Soak> soak;
  try {
    const int kills = count > 1 ? std::stoi(words[1]) : 200;
    const auto seed = static_cast<unsigned>(count > 2 ? std::stoul(words[2]) : std::random_device()());
    std::cout << "Seed " << seed << '\n';
    soak.emplace(seed).Run(kills);
  } catch (const std::exception& error) {
    std::cerr << (soak ? soak->HubLog() : "Usage: soak [KILLS [SEED]]\n") << "soak failed: " << error.what()
              << '\n';
    return 1;
  }
}

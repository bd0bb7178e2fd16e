#include "e2e/crud/life_cycle.h"

#include <iostream>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include "e2e/harness/os/places.h"
#include "e2e/harness/os/wait.h"
#include "federation/api/json/yaml.h"
#include "federation/api/patch/patch.h"
#include "federation/api/schema/names.h"
#include "federation/base/files.h"
#include "federation/client/paths.h"

namespace kubefed::e2e {
namespace {

using api::Json;
using namespace std::chrono_literals;

// A label that the update changes too, since some kinds have nothing else that may change.
constexpr std::string_view kStageLabel = "example.com/stage";

// Whether `copy` has all that `wanted` says. The member may add defaults, but no list entries.
bool Holds(const Json& copy, const Json& wanted) {
  if (wanted.is_array()) return std::ranges::equal(api::ArrayAt(copy, {}), wanted.get_array(), Holds);
  if (!wanted.is_object()) return copy == wanted;
  return std::ranges::all_of(wanted.get_object(), [&](const auto& field) {
    const Json* value = api::Find(copy, {field.key()});
    return value != nullptr && Holds(*value, field.value());
  });
}

bool IsMarked(const Json& copy) {
  return api::Find(copy, {"metadata", "labels", api::kOwnerLabel}) != nullptr;
}
std::string UidOf(const Json& object) { return std::string(api::StringAt(object, {"metadata", "uid"})); }

class LifeCycle {
 public:
  LifeCycle(const TestedFederation& federation, Sample sample)
      : federation_(federation), hub_(*federation.hub), sample_(std::move(sample)) {
    api::Ensure(sample_.object, {"metadata", "labels", kStageLabel}) = "created";
    api::Ensure(sample_.update, {"metadata", "labels", kStageLabel}) = "updated";
  }

  ~LifeCycle() {
    try {
      for (; !made_.empty(); made_.pop_back()) {
        hub_.Delete(made_.back());
        // An orphan is no longer the hub's to remove.
        for (const TestedMember& member : federation_.members) member.api->Delete(made_.back(), Cascade());
      }
    } catch (const std::exception& error) {
      std::cerr << "could not remove " << made_.back() << ": " << error.what() << '\n';
    }
  }

  void Run() {
    for (const Json& prerequisite : sample_.prerequisites) Create(prerequisite, federation_.Selector());
    CreateAndPropagate();
    Update();
    DeselectAndReselect();
    Drift();
    Delete();
    Orphan();
  }

 private:
  static Json Cascade() { return api::JsonObject{{"propagationPolicy", "Background"}}; }
  [[nodiscard]] const TestedMember& First() const { return federation_.members.front(); }
  [[nodiscard]] const TestedMember& Last() const { return federation_.members.back(); }

  void Create(Json object, const std::string& selector) {
    const std::string version(api::StringAt(object, {"apiVersion"}));
    const api::Key key = hub_.KeyOf(object, federation_.ns);
    wanted_ = object;
    api::Ensure(object, {"metadata", "annotations", api::kClusterSelector}) = selector;
    hub_.Create(client::PathOf(version, {key.resource, key.ns}), object);
    made_.push_back(path_ = client::PathOf(version, key));
  }

  void Select(const std::string& selector) {
    Json patch;
    api::Ensure(patch, {"metadata", "annotations", api::kClusterSelector}) = selector;
    hub_.MergePatch(path_, patch);
  }

  void Await(std::string_view step, const TestedMember& member,
             const std::function<bool(const Json&)>& holds) {
    Eventually(fmt::format("{} in {}", step, member.name), [&] {
      const Json copy = member.api->Find(path_).value_or(Json());
      if (!holds(copy)) throw std::runtime_error("it has " + api::Serialize(copy));
      return true;
    });
  }

  void AwaitCopy(std::string_view step, const TestedMember& member) {
    Await(step, member, [&](const Json& copy) {
      return Holds(copy, wanted_) && IsMarked(copy) && !api::Find(copy, {"metadata", "deletionTimestamp"});
    });
  }

  void AwaitCopies(std::string_view step) {
    for (const TestedMember& member : federation_.members) AwaitCopy(step, member);
  }

  void CreateAndPropagate() {
    Create(sample_.object, federation_.Selector(1));
    AwaitCopy("create", First());
    Consistently("no copy in an unselected member", [&] { return !Last().api->Has(path_); }, 50ms);
    Select(federation_.Selector());
    AwaitCopies("propagate");
    first_uid_ = UidOf(First().api->Get(path_));
  }

  void Update() {
    hub_.MergePatch(path_, sample_.update);
    wanted_ = api::MergePatch(wanted_, sample_.update);
    AwaitCopies("update");
  }

  void DeselectAndReselect() {
    Select(federation_.Selector(1));
    if (api::StringAt(wanted_, {"kind"}).starts_with("PersistentVolume")) {
      Consistently("a change of placement keeps the data",
                   [&] { return !api::Find(Last().api->Get(path_), {"metadata", "deletionTimestamp"}); });
    } else {
      Await("deselect", Last(), &Json::is_null);
    }
    Select(federation_.Selector());
    AwaitCopies("reselect");
  }

  void Drift() {
    // Puts back each field of the update that the object had at first.
    Json undo = api::JsonObject();
    for (const auto& field : sample_.update.as_object()) {
      if (const Json* before = api::Find(sample_.object, {field.key()}))
        api::Ensure(undo, {field.key()}) = *before;
    }
    Last().api->MergePatch(path_, undo);
    AwaitCopy("repair of an edit", Last());

    const std::string uid = UidOf(Last().api->Get(path_));
    Last().api->Delete(path_, Cascade());
    Await("repair of a deletion", Last(),
          [&](const Json& copy) { return UidOf(copy) != uid && Holds(copy, wanted_); });
    Await("an undisturbed copy", First(), [&](const Json& copy) { return UidOf(copy) == first_uid_; });
  }

  void Delete() {
    hub_.Delete(path_);
    for (const TestedMember& member : federation_.members) Await("delete", member, &Json::is_null);
    Await("delete", {"the hub", &hub_}, &Json::is_null);
  }

  void Orphan() {
    Create(sample_.object, federation_.Selector());
    AwaitCopies("create again");
    hub_.Delete(path_, api::JsonObject{{"propagationPolicy", "Orphan"}});
    for (const TestedMember& member : federation_.members)
      Await("orphan", member, [&](const Json& copy) { return Holds(copy, wanted_) && !IsMarked(copy); });
    Await("orphan", {"the hub", &hub_}, &Json::is_null);
  }

  const TestedFederation& federation_;
  ApiClient& hub_;
  Sample sample_;
  Json wanted_;
  std::string path_;
  std::string first_uid_;
  std::vector<std::string> made_;
};

}  // namespace

Sample ReadSample(const std::filesystem::path& file, const std::string& ns) {
  std::string text = base::ReadFile(file);
  boost::replace_all(text, "$(name)", UniqueName("crud"));
  boost::replace_all(text, "$(namespace)", ns);
  const std::vector<Json> documents = api::ParseYamlDocuments(text);
  if (documents.size() < 2) throw std::runtime_error(file.string() + " needs an object and a patch");
  const auto object = documents.end() - 2;
  return {{documents.begin(), object}, *object, documents.back()};
}

std::string TestedFederation::Selector(size_t left_out) const {
  std::string names;
  for (size_t i = 0; i + left_out < members.size(); ++i)
    names.append(i == 0 ? "" : ",").append(members[i].name);
  return fmt::format("{} in ({})", api::kNameLabel, names);
}

void RunLifeCycle(const TestedFederation& federation, const Sample& sample) {
  LifeCycle(federation, sample).Run();
}

}  // namespace kubefed::e2e

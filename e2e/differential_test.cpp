// Sends the same random requests to the hub and to a real kube-apiserver, and compares all that follows.
// docs/compatibility.md lists the differences that are allowed for here. DIFFERENTIAL_SEED picks another run.
#include <cstdlib>
#include <random>

#include <fmt/core.h>

#include "e2e/harness/fixture.h"
#include "federation/api/patch/apply.h"
#include "federation/api/schema/testing.h"
#include "federation/base/files.h"

namespace kubefed::e2e {
namespace {

using api::Json;
using api::JsonObject;

constexpr int kObjects = 15;
constexpr int kStepsPerObject = 30;

struct Step {
  std::string method;
  std::string type = "application/json";
  std::string target;
  Json body;
  bool mistaken = false;
};

class Generator {
 public:
  Generator(const api::Kind& kind, Json material, unsigned seed)
      : kind_(kind), material_(std::move(material)), random_(seed) {}

  Step Next(const std::string& name) {
    name_ = name;
    mistaken_ = false;
    Step step = Request(std::string(api::StringAt(material_, {"collection"})));
    const char* const managers[] = {"a", "b", "kubectl"};
    const char* const validations[] = {"Strict", "Warn", "Ignore"};
    step.target += fmt::format("?fieldManager={}", managers[Below(3)]);
    step.target += fmt::format("&fieldValidation={}", validations[Below(3)]);
    if (step.type.ends_with("yaml") && Below(2) == 0) step.target += "&force=true";
    if (Below(15) == 0) step.target += "&dryRun=All";
    step.mistaken = mistaken_;
    return step;
  }

 private:
  static constexpr const char* kApply = "application/apply-patch+yaml";
  static constexpr const char* kMerge = "application/merge-patch+json";

  size_t Below(size_t limit) { return random_() % limit; }

  // Of the list, or else of the pieces.
  Json Any(std::string_view list) {
    const api::JsonArray& choices = api::ArrayAt(material_, {api::Find(material_, {list}) ? list : "pieces"});
    return choices[Below(choices.size())];
  }

  Json Piece() {
    if (mistaken_ || Below(12) > 0) return Any("pieces");
    mistaken_ = true;
    return Any("mistakes");
  }

  [[nodiscard]] Json Named(Json object) const {
    api::Ensure(object, {"apiVersion"}) = kind_.ApiVersion();
    api::Ensure(object, {"kind"}) = kind_.name;
    api::Ensure(object, {"metadata", "name"}) = name_;
    return object;
  }

  Json Object(bool whole) {
    Json object = Named(whole ? material_.at("base") : Json());
    for (size_t n = Below(5); n > 0; --n) object = api::MergeApplied(kind_, object, Piece());
    return object;
  }

  Step Subresource(const std::string& path) {
    if (Below(2) == 0) {
      const Json status = JsonObject{{"status", Any("statuses")}};
      return Below(2) == 0 ? Step{"PATCH", kMerge, path + "/status", status}
                           : Step{"PATCH", kApply, path + "/status", Named(status)};
    }
    // Always a change: after a scale that is none, kube-apiserver forgets who owned the replicas.
    return {"PATCH", kMerge, path + "/scale",
            JsonObject{{"spec", JsonObject{{"replicas", 4 + scales_++ % 6}}}}};
  }

  Step Request(const std::string& collection) {
    const std::string path = collection + "/" + name_;
    const size_t choice = Below(api::BoolAt(material_, {"scaled"}) ? 16 : 14);
    if (choice < 2) return {.method = "POST", .target = collection, .body = Object(true)};
    if (choice < 3) return {.method = "PUT", .target = path, .body = Object(true)};
    if (choice < 8) return {"PATCH", kApply, path, Object(Below(3) > 0)};
    if (choice < 10) return {"PATCH", kMerge, path, Below(3) == 0 ? Any("removals") : Piece()};
    if (choice < 13) {
      const Json patch = Below(2) == 0 ? Piece() : Any(Below(3) == 0 ? "removals" : "directives");
      return {"PATCH", "application/strategic-merge-patch+json", path, patch};
    }
    if (choice > 13) return Subresource(path);
    api::JsonArray operations;
    for (size_t n = 1 + Below(2); n > 0; --n) operations.push_back(Any("operations"));
    return {"PATCH", "application/json-patch+json", path, operations};
  }

  const api::Kind& kind_;
  Json material_;
  std::mt19937 random_;
  std::string name_;
  bool mistaken_ = false;
  int scales_ = 0;
};

// Removes the defaults that only a cluster fills in, with their owners and the structs that Go always writes.
void RemoveDefaults(Json& value, const api::JsonArray& defaulted) {
  if (value.is_array()) {
    for (Json& item : value.get_array()) RemoveDefaults(item, defaulted);
  }
  JsonObject* object = value.if_object();
  if (!object || defaulted.empty()) return;
  for (const Json& name : defaulted) {
    object->erase(name.as_string());
    object->erase("f:" + std::string(name.as_string()));
  }
  for (auto* entry = object->begin(); entry != object->end();) {
    const bool was_empty = entry->value() == JsonObject();
    RemoveDefaults(entry->value(), defaulted);
    const bool goes = entry->value() == JsonObject() && (!was_empty || entry->key() == "status");
    entry = goes ? object->erase(entry) : entry + 1;
  }
}

// One of the two servers, with the object as it last showed it.
struct Side {
  ApiClient& server;
  Json stored;
  std::string last_reply;  // If it was a failure.

  // What can be compared of the reply and of the object after it.
  Json Take(Step step, const std::string& path, const api::JsonArray& defaulted) {
    const std::string before(api::StringAt(stored, {"metadata", "resourceVersion"}));
    if (step.method == "PUT") api::Ensure(step.body, {"metadata", "resourceVersion"}) = before;
    const client::Response reply =
        server.Send({step.method, step.target, api::Serialize(step.body), step.type});
    last_reply = reply.Ok() ? "" : reply.body;
    stored = server.Find(path).value_or(nullptr);

    Json seen = JsonObject{{"code", reply.code}, {"object", Comparable(stored)}};
    seen.get_object()["written"] = api::StringAt(stored, {"metadata", "resourceVersion"}) != before;
    if (!reply.Ok()) seen.get_object()["failure"] = Comparable(reply.Failure());
    RemoveDefaults(seen, defaulted);
    return seen;
  }

  static Json Comparable(const api::Status& failure) {
    JsonObject seen = {{"reason", failure.reason}};
    for (const api::Cause& cause : failure.causes) {
      if (cause.reason == "FieldManagerConflict") seen[cause.message + " " + cause.field] = true;
    }
    return seen;
  }

  static Json Comparable(Json object) {
    JsonObject owners;
    for (const Json& entry : api::ArrayAt(object, {"metadata", "managedFields"})) {
      owners[fmt::format("{} {} {}", api::StringAt(entry, {"manager"}), api::StringAt(entry, {"operation"}),
                         api::StringAt(entry, {"subresource"}))] = entry.at("fieldsV1");
    }
    for (const char* field : {"uid", "resourceVersion", "creationTimestamp", "managedFields"})
      api::Erase(object, {"metadata", field});
    if (!owners.empty()) api::Ensure(object, {"owners"}) = std::move(owners);
    return object;
  }
};

// The first place where they differ, or nothing.
std::string FirstDifference(const Json& hub, const Json& real, const std::string& path = "") {
  if (hub == real) return "";
  if (hub.is_object() && real.is_object()) {
    for (const auto& entry : real.get_object()) {
      const Json* ours = api::Find(hub, {entry.key()});
      if (ours && *ours != entry.value())
        return FirstDifference(*ours, entry.value(), path + "/" + std::string(entry.key()));
    }
  }
  return fmt::format("{}\n  hub:  {}\n  real: {}", path, api::Serialize(hub), api::Serialize(real));
}

class Differential : public FederationTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    const Json kinds = api::ParseYaml(base::ReadFile(SourcePath("e2e/testdata/differential.yaml")));
    for (const Json& entry : kinds.as_array()) {
      if (api::StringAt(entry, {"base", "kind"}) == GetParam()) material_ = entry;
    }
    if (GetParam() != "Widget") return;
    for (ApiClient* server : {&fed.Hub(), &real_}) {
      server->CreateAll(api::kWidgetDefinition);
      Eventually("widgets are served", [&] { return server->Has(Collection()); });
    }
  }

  [[nodiscard]] std::string Collection() const {
    return std::string(api::StringAt(material_, {"collection"}));
  }

  // Whether the servers agreed on every step of one object's life.
  bool Live(Generator& generator, const std::string& name) {
    const std::string path = Collection() + "/" + name;
    const api::JsonArray& defaulted = api::ArrayAt(material_, {"defaulted"});
    Side hub{fed.Hub()};
    Side real{real_};
    std::string history;
    for (int i = 0; i < kStepsPerObject; ++i) {
      const Step step = generator.Next(name);
      Json want = real.Take(step, path, defaulted);
      if (IsKnownToDiffer(step, real)) continue;
      if (want.at("code") == 500) {
        want.at("code") = 400;
        want.at("failure") = JsonObject{{"reason", "BadRequest"}};
      }
      ++codes_[static_cast<int>(want.at("code").as_int64())];
      history += fmt::format("{} {} {} {} {}\n", api::Serialize(want.at("code")), step.method, step.type,
                             step.target, api::Serialize(step.body));
      const std::string difference = FirstDifference(hub.Take(step, path, defaulted), want);
      if (difference.empty()) continue;
      ADD_FAILURE() << history << "They differ at " << difference << "\nhub: " << hub.last_reply
                    << "\nreal: " << real.last_reply;
      return false;
    }
    return true;
  }

  // Only among what the real server refused, so that leaving the step out keeps the two in step.
  [[nodiscard]] bool IsKnownToDiffer(const Step& step, const Side& real) const {
    if (real.last_reply.empty()) return false;
    const api::Status status = api::StatusFromJson(api::ParseJson(real.last_reply));
    const bool two_faults = real.stored.is_null()
                                ? status.code == 415 || (step.method == "PUT" && status.code == 400)
                                : step.mistaken && status.code == 409;
    const bool emptied_to_null = step.type.ends_with("yaml") && status.message.contains(R"(: "null")");
    const bool nothing_to_retain = status.code == 422 && status.message.contains("$retainKeys");
    const bool left_to_members = api::BoolAt(material_, {"membersValidate"}) && status.code == 422 &&
                                 !status.causes.empty() && status.causes.front().field.starts_with("spec.");
    return two_faults || emptied_to_null || nothing_to_retain || left_to_members;
  }

  ApiClient& real_ = SharedMembers(1).front()->Api();
  Json material_;
  std::map<int, int> codes_;
};

TEST_P(Differential, TheHubAnswersAsKubeApiserverDoes) {
  const char* const seed =
      std::getenv("DIFFERENTIAL_SEED");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  Generator generator(GetParam() == "Widget" ? *api::Widget() : api::BuiltIn(GetParam()), material_,
                      seed ? static_cast<unsigned>(std::stoul(seed)) : 1);
  int failures = 0;
  for (int i = 0; i < kObjects && failures < 3; ++i)
    failures += Live(generator, fmt::format("object-{}", i)) ? 0 : 1;
  // The run must not be all refusals, or have none.
  EXPECT_GT(codes_[200], kObjects * kStepsPerObject / 4);
  for (const int code : {201, 400, 404, 409, 422}) EXPECT_GT(codes_[code], 0) << code;
}

INSTANTIATE_TEST_SUITE_P(Kinds, Differential, testing::Values("ConfigMap", "Secret", "Deployment", "Widget"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace kubefed::e2e

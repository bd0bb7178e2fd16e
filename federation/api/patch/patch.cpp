#include "federation/api/patch/patch.h"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "federation/api/json/json_equal.h"
#include "federation/api/json/json_text.h"
#include "federation/api/json/status.h"

namespace kubefed::api {
namespace {

constexpr size_t kMaxOperations = 10'000;
constexpr size_t kMaxCopiedBytes = size_t{3} << 20;
// Each operation may shift a long array or move a large value. This bounds the product, in bytes.
constexpr size_t kMaxWork = size_t{256} << 20;

void MergeInto(Json& target, const Json& patch) {
  if (!patch.is_object()) {
    target = patch;
    return;
  }
  JsonObject& object = target.is_object() ? target.get_object() : target.emplace_object();
  for (const auto& entry : patch.get_object()) {
    if (entry.value().is_null()) {
      object.erase(entry.key());
    } else {
      MergeInto(object[entry.key()], entry.value());
    }
  }
}

// As in kube-apiserver, an index may count from the end, and an object's missing key reads as null.
class Patcher {
 public:
  explicit Patcher(Json& document) : document_(document) {}

  void Run(const Json& operation) {
    ++position_;
    const std::string_view verb = StringAt(operation, {"op"});
    const Pointer path = ReadPointer(operation, "path");
    const Json* given = Find(operation, {"value"});
    const Json value = given ? *given : Json();
    if (verb == "add") {
      Add(path, value);
    } else if (verb == "remove") {
      Take(path);
    } else if (verb == "replace") {
      CheckNesting(path, value);
      (path.empty() ? document_ : Slot(path)) = value;
    } else if (verb == "test") {
      if (!Equal(Read(path), value)) throw Rejected("the test failed");
    } else if (verb == "move") {
      Add(path, Take(ReadPointer(operation, "from")));
    } else if (verb == "copy") {
      const Json& source = Read(ReadPointer(operation, "from"));
      copied_ += Serialize(source).size();
      if (copied_ > kMaxCopiedBytes) throw Rejected("the patch copies more than 3 MiB");
      Add(path, source);
    } else {
      throw Rejected("op must be add, remove, replace, move, copy or test");
    }
  }

 private:
  using Pointer = std::vector<std::string>;

  [[nodiscard]] StatusError Rejected(std::string_view problem) const {
    return Failure(422, "Invalid",
                   fmt::format("operation {} of the JSON patch does not apply: {}", position_, problem));
  }

  [[nodiscard]] Pointer ReadPointer(const Json& operation, std::string_view member) const {
    const Json* found = Find(operation, {member});
    const std::string_view text = StringAt(operation, {member});
    if (!found || !found->is_string() || !(text.empty() || text.starts_with('/')))
      throw Rejected(fmt::format("{} must start with a slash", member));
    Pointer pointer;
    for (size_t i = 0; i < text.size(); ++i) {
      if (pointer.size() > kMaxParsedNesting) throw Rejected("the path does not exist");
      const std::string_view pair = text.substr(i, 2);
      if (text[i] == '/') {
        pointer.emplace_back();
      } else if (pair == "~0" || pair == "~1") {
        pointer.back() += text[++i] == '0' ? '~' : '/';
      } else {
        pointer.back() += text[i];
      }
    }
    return pointer;
  }

  // One of `count` positions.
  [[nodiscard]] size_t Index(std::string_view token, size_t count) const {
    int64_t index = 0;
    const auto [end, error] = std::from_chars(token.begin(), token.end(), index);
    if (index < 0) index += static_cast<int64_t>(count);
    if (error != std::errc() || end != token.end() || static_cast<size_t>(index) >= count)
      throw Rejected("the list has no such index");
    return static_cast<size_t>(index);
  }

  Json* Child(Json& parent, const std::string& token) const {
    if (!parent.is_array()) return Find(parent, {token});
    return &parent.get_array()[Index(token, parent.get_array().size())];
  }

  Json& Parent(const Pointer& path) {
    Json* at = path.empty() ? nullptr : &document_;
    for (size_t i = 0; at && i + 1 < path.size(); ++i) at = Child(*at, path[i]);
    if (!at || !at->is_structured()) throw Rejected("the path does not exist");
    return *at;
  }

  const Json& Read(const Pointer& path) {
    static const Json kNull;
    const Json* found = path.empty() ? &document_ : Child(Parent(path), path.back());
    return found ? *found : kNull;
  }

  Json& Slot(const Pointer& path) {
    Json& parent = Parent(path);
    return parent.is_object() ? parent.get_object()[path.back()] : *Child(parent, path.back());
  }

  void Add(const Pointer& path, Json value) {
    CheckNesting(path, value);
    JsonArray* array = Parent(path).if_array();
    if (!array) {
      Slot(path) = std::move(value);
      return;
    }
    const size_t index = path.back() == "-" ? array->size() : Index(path.back(), array->size() + 1);
    Charge((array->size() - index) * sizeof(Json));
    array->insert(array->begin() + index, std::move(value));
  }

  Json Take(const Pointer& path) {
    Json& parent = Parent(path);
    Json* found = Child(parent, path.back());
    if (!found) throw Rejected("the path does not exist");
    Json value = std::move(*found);
    if (JsonArray* array = parent.if_array()) {
      Charge(static_cast<size_t>(array->end() - found) * sizeof(Json));
      array->erase(found);
    } else {
      parent.get_object().erase(path.back());
    }
    return value;
  }

  void CheckNesting(const Pointer& path, const Json& value) {
    Charge(Footprint(value));
    if (path.size() + Nesting(value) > kMaxParsedNesting) throw Rejected("the result is nested too deeply");
  }

  void Charge(size_t bytes) {
    work_ += bytes;
    if (work_ > kMaxWork) throw TooLarge("the JSON patch moves too much data");
  }

  Json& document_;
  size_t position_ = 0;
  size_t copied_ = 0;
  size_t work_ = 0;
};

}  // namespace

Json MergePatch(Json target, const Json& patch) {
  if (!patch.is_object()) throw BadRequest("a merge patch must be an object");
  MergeInto(target, patch);
  return target;
}

Json JsonPatch(Json target, const Json& patch) {
  if (!patch.is_array() || !std::ranges::all_of(patch.get_array(), &Json::is_object))
    throw BadRequest("a JSON patch must be a list of operations");
  if (patch.get_array().size() > kMaxOperations)
    throw TooLarge(fmt::format("a JSON patch may have at most {} operations", kMaxOperations));
  Patcher patcher(target);
  for (const Json& operation : patch.get_array()) patcher.Run(operation);
  return target;
}

}  // namespace kubefed::api

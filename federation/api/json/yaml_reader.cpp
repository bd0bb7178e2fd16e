#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include <fmt/core.h>
#include <yaml.h>

#include "federation/api/json/json_text.h"
#include "federation/api/json/status.h"
#include "federation/api/json/yaml.h"
#include "federation/api/json/yaml_scalar.h"
#include "federation/base/crypto.h"

namespace kubefed::api {
namespace {

// What anchors and aliases may copy, in memory. A few hundred bytes of aliases can ask for terabytes.
constexpr size_t kMaxCopiedBytes = size_t{16} << 20;
// libyaml compares each with all before it.
constexpr size_t kMaxTagDirectives = 100;
constexpr std::string_view kStandardTag = "tag:yaml.org,2002:";

std::string_view Text(const yaml_char_t* text) { return text ? reinterpret_cast<const char*>(text) : ""; }

class Reader {
 public:
  Reader(std::string_view text, std::vector<std::string>* duplicates) : duplicates_(duplicates) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t*>(text.data()), text.size());
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  std::vector<Json> Documents() {
    std::vector<Json> documents;
    while (Advance() != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      anchors_.clear();
      Advance();
      if (Json document = Node(); !document.is_null()) documents.push_back(std::move(document));
    }
    return documents;
  }

 private:
  [[nodiscard]] static StatusError Error(const yaml_mark_t& mark, std::string_view problem) {
    return BadRequest(fmt::format("invalid YAML at line {}: {}", mark.line + 1, problem));
  }
  [[nodiscard]] StatusError Error(std::string_view problem) const {
    return Error(event_.start_mark, problem);
  }

  yaml_event_type_t Advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_)) return event_.type;
    if (!parser_.problem) throw std::bad_alloc();
    if (parser_.error == YAML_READER_ERROR)
      throw BadRequest(fmt::format("invalid YAML at byte {}: {}", parser_.problem_offset, parser_.problem));
    throw Error(parser_.problem_mark, parser_.problem);
  }

  // Reads the node that starts at the current event.
  Json Node() {
    if (event_.type == YAML_ALIAS_EVENT) {
      const auto anchored = anchors_.find(std::string(Text(event_.data.alias.anchor)));
      if (anchored == anchors_.end()) throw Error("an alias names no finished anchor");
      CheckNesting(Nesting(anchored->second));
      return Copy(anchored->second);
    }
    const bool scalar = event_.type == YAML_SCALAR_EVENT;
    const bool sequence = event_.type == YAML_SEQUENCE_START_EVENT;
    const std::string anchor(Text(scalar     ? event_.data.scalar.anchor
                                  : sequence ? event_.data.sequence_start.anchor
                                             : event_.data.mapping_start.anchor));
    if (!scalar) CheckNesting(1);
    Json value = scalar ? Scalar() : sequence ? Sequence() : Mapping();
    if (!anchor.empty()) anchors_[anchor] = Copy(value);
    return value;
  }

  void CheckNesting(size_t below) const {
    if (path_.size() + below > kMaxParsedNesting)
      throw Error(fmt::format("nested more than {} deep", kMaxNesting));
  }

  void Charge(size_t bytes) {
    copied_ += bytes;
    if (copied_ > kMaxCopiedBytes) throw Error("aliases and merges expand to too much");
  }

  Json Copy(const Json& value) {
    Charge(Footprint(value));
    return value;
  }

  [[nodiscard]] Json Scalar() const {
    const auto& scalar = event_.data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    const std::string_view tag = Text(scalar.tag);
    const std::string_view type = tag.starts_with(kStandardTag) ? tag.substr(kStandardTag.size()) : "";
    if (type == "binary") {
      const auto bytes = base::DecodeBase64(text);
      if (!bytes) throw Error("a !!binary value is not base64");
      return Json(*bytes);
    }
    const bool typed = type == "int" || type == "float" || type == "bool" || type == "null";
    if (!typed && !(tag.empty() && scalar.style == YAML_PLAIN_SCALAR_STYLE)) return Json(text);
    Json value = ResolvePlainScalar(text);
    if (value.is_double() && !std::isfinite(value.get_double())) throw Error("JSON has no .inf or .nan");
    const bool fits = type == "bool" ? value.is_bool() : type == "null" ? value.is_null() : value.is_number();
    if (typed && !fits) throw Error(fmt::format("the value is not a !!{}", type));
    return value;
  }

  Json Sequence() {
    JsonArray items;
    path_.emplace_back();
    while (Advance() != YAML_SEQUENCE_END_EVENT) {
      path_.back().index = items.size();
      items.push_back(Node());
    }
    path_.pop_back();
    return items;
  }

  Json Mapping() {
    JsonObject object;
    std::unordered_set<std::string> merged;  // Overriding these is no mistake.
    path_.emplace_back();
    while (Advance() != YAML_MAPPING_END_EVENT) {
      const bool plain = event_.type == YAML_SCALAR_EVENT && event_.data.scalar.plain_implicit;
      const std::string key = Key();
      path_.back().key = &key;
      Advance();
      if (plain && key == "<<") {
        Merge(object, Node(), merged);
      } else if (!object.insert_or_assign(key, Node()).second && merged.erase(key) == 0) {
        NoteDuplicate();
      }
      path_.back().key = nullptr;
    }
    path_.pop_back();
    return object;
  }

  std::string Key() {
    const Json key = Node();
    if (key.is_null() || key.is_structured()) throw Error("a key must be a string, a number or a boolean");
    return key.is_string() ? std::string(key.get_string()) : Serialize(key);
  }

  // A merge overrides the keys written before it. In a list, the earlier mapping wins.
  void Merge(JsonObject& object, Json source, std::unordered_set<std::string>& merged) {
    JsonArray sources = source.is_array() ? std::move(source.get_array()) : JsonArray();
    if (!source.is_array()) sources.push_back(std::move(source));
    for (auto at = sources.rbegin(); at != sources.rend(); ++at) {
      if (!at->is_object()) throw Error("<< takes a mapping or a list of mappings");
      for (auto& entry : at->get_object()) {
        Charge(sizeof(Json) + entry.key().size());
        object.insert_or_assign(entry.key(), std::move(entry.value()));
        merged.emplace(entry.key());
      }
    }
  }

  void NoteDuplicate() {
    if (!duplicates_ || duplicates_->size() >= kMaxReportedFields) return;
    std::string path;
    for (const Step& step : path_)
      path = step.key ? FieldPath(path, *step.key) : fmt::format("{}[{}]", path, step.index);
    duplicates_->push_back(std::move(path));
  }

  struct Step {
    const std::string* key = nullptr;
    size_t index = 0;
  };

  std::vector<std::string>* duplicates_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::unordered_map<std::string, Json> anchors_;
  std::vector<Step> path_;
  size_t copied_ = 0;
};

void LimitTagDirectives(std::string_view text) {
  size_t count = 0;
  // The second spelling is UTF-16's.
  for (const std::string_view mark : {std::string_view("%TAG"), std::string_view("%\0T\0A\0G", 7)}) {
    for (size_t at = text.find(mark); at != text.npos; at = text.find(mark, at + 1)) {
      const std::string_view next = text.substr(at + mark.size(), 2);
      if (next.find_first_of(" \t") != next.npos) ++count;
    }
  }
  if (count > kMaxTagDirectives) throw BadRequest("invalid YAML: too many %TAG directives");
}

std::vector<Json> ReadDocuments(std::string_view text, std::vector<std::string>* duplicates) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const size_t start = text.find_first_not_of(" \t\r\n");
  if (start == text.npos) return {};
  if (text[start] == '{' || text[start] == '[') {
    try {
      if (!duplicates) return ParseJsonStream(text);
      std::vector<std::string> found;
      std::vector<Json> documents;
      documents.push_back(ParseJson(text, &found));
      duplicates->insert(duplicates->end(), found.begin(), found.end());
      return documents;
    } catch (const StatusError&) {  // NOLINT(bugprone-empty-catch): YAML's flow style starts the same way.
    }
  }
  LimitTagDirectives(text);
  return Reader(text, duplicates).Documents();
}

}  // namespace

Json ParseYaml(std::string_view text, std::vector<std::string>* duplicates) {
  std::vector<Json> documents = ReadDocuments(text, duplicates);
  if (documents.size() > 1) throw BadRequest("expected one YAML document, and found several");
  return documents.empty() ? Json() : std::move(documents.front());
}

std::vector<Json> ParseYamlDocuments(std::string_view text) { return ReadDocuments(text, nullptr); }

}  // namespace kubefed::api

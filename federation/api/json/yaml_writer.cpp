#include <stdexcept>

#include <yaml.h>

#include "federation/api/json/json_text.h"
#include "federation/api/json/yaml.h"
#include "federation/api/json/yaml_scalar.h"

namespace kubefed::api {
namespace {

// Other YAML 1.1 readers take these for times, dates or numbers in base 60.
bool LooksLikeTime(std::string_view text) {
  return text.find_first_of("0123456789") == 0 && text.find_first_of(":-") != text.npos &&
         text.find_first_not_of("0123456789:-+._TZ ") == text.npos;
}

yaml_scalar_style_t StyleOf(std::string_view text) {
  if (text.contains('\n')) return YAML_LITERAL_SCALAR_STYLE;
  const bool plain = ResolvePlainScalar(text).is_string() && text != "<<" && !LooksLikeTime(text);
  // libyaml adds the quotes that the syntax needs.
  return plain ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE;
}

class Writer {
 public:
  Writer() {
    yaml_emitter_initialize(&emitter_);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
    yaml_emitter_set_output(&emitter_, Append, &out_);
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() { yaml_emitter_delete(&emitter_); }

  std::string Document(const Json& value) {
    Emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    Emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, 1));
    Node(value);
    Emit(yaml_document_end_event_initialize(&event_, 1));
    return std::move(out_);
  }

 private:
  static int Append(void* out, unsigned char* bytes, size_t size) {
    static_cast<std::string*>(out)->append(reinterpret_cast<const char*>(bytes), size);
    return 1;
  }

  void Emit(int initialized) {
    if (!initialized || !yaml_emitter_emit(&emitter_, &event_))
      throw std::invalid_argument("cannot write YAML: a string is not UTF-8");
  }

  void Scalar(std::string_view text, yaml_scalar_style_t style) {
    Emit(yaml_scalar_event_initialize(&event_, nullptr, nullptr,
                                      reinterpret_cast<const yaml_char_t*>(text.data()),
                                      static_cast<int>(text.size()), 1, 1, style));
  }

  void Node(const Json& value) {
    if (value.is_object()) {
      Emit(yaml_mapping_start_event_initialize(&event_, nullptr, nullptr, 1, YAML_BLOCK_MAPPING_STYLE));
      for (const auto* entry : SortedEntries(value.get_object())) {
        Scalar(entry->key(), StyleOf(entry->key()));
        Node(entry->value());
      }
      Emit(yaml_mapping_end_event_initialize(&event_));
    } else if (value.is_array()) {
      Emit(yaml_sequence_start_event_initialize(&event_, nullptr, nullptr, 1, YAML_BLOCK_SEQUENCE_STYLE));
      for (const Json& item : value.get_array()) Node(item);
      Emit(yaml_sequence_end_event_initialize(&event_));
    } else if (value.is_string()) {
      Scalar(value.get_string(), StyleOf(value.get_string()));
    } else {
      Scalar(Serialize(value), YAML_PLAIN_SCALAR_STYLE);
    }
  }

  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
  std::string out_;
};

}  // namespace

std::string ToYaml(const Json& value) { return Writer().Document(value); }

}  // namespace kubefed::api

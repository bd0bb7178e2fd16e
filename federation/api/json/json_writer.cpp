#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <fmt/core.h>

#include "federation/api/json/json_text.h"

namespace kubefed::api {
namespace {

// The length of the multi-byte character at the front, or zero if it is not UTF-8.
size_t CharacterLength(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U; };
  const unsigned first = byte(0);
  if (first < 0xC2 || first > 0xF4) return 0;
  const size_t length = first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
  // The second byte rules out overlong forms, surrogates and what lies past U+10FFFF.
  const unsigned lowest = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
  const unsigned highest = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < lowest || byte(1) > highest) return 0;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xC0U) != 0x80) return 0;
  }
  return length;
}

constexpr auto kPlain = [] {
  std::array<bool, 256> plain{};
  for (size_t c = ' '; c < 0x80; ++c) plain[c] = c != '"' && c != '\\';
  return plain;
}();

// Writes the character at the front, and returns its length.
size_t WriteSpecial(std::string& out, std::string_view text) {
  constexpr std::string_view kNamed = "\"\\\n\r\t";
  if (const size_t named = kNamed.find(text[0]); named != kNamed.npos) {
    out += {'\\', "\"\\nrt"[named]};
  } else if (static_cast<unsigned char>(text[0]) < ' ') {
    out += fmt::format("\\u{:04x}", static_cast<int>(text[0]));
  } else if (const size_t length = CharacterLength(text)) {
    out += text.substr(0, length);
    return length;
  } else {
    // Protobuf and !!binary can bring any bytes, and what is stored must parse again.
    out += "\xEF\xBF\xBD";
  }
  return 1;
}

void WriteString(std::string& out, std::string_view text) {
  out += '"';
  const bool* const plain = kPlain.data();
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    const char* const start = at;
    while (at != end && plain[static_cast<unsigned char>(*at)]) ++at;
    out.append(start, static_cast<size_t>(at - start));
    if (at != end) at += WriteSpecial(out, {at, end});
  }
  out += '"';
}

// The shortest digits that read back exactly, with an exponent only where Go writes one.
std::string FormatDouble(double value) {
  if (!std::isfinite(value)) return "null";
  std::array<char, 40> buffer{};
  const double size = std::abs(value);
  const bool fixed = size == 0 || (size >= 1e-6 && size < 0x1p53);
  const auto format = fixed ? std::chars_format::fixed : std::chars_format::scientific;
  std::string text(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, format).ptr);
  if (fixed) return text;
  const size_t mark = text.find('e');
  if (size < 1) return text[mark + 2] == '0' ? text.erase(mark + 2, 1) : text;
  if (size >= 1e21) return text;
  const size_t length = std::stoul(text.substr(mark + 2)) + (value < 0 ? 2 : 1);
  std::erase(text.erase(mark), '.');
  text.resize(length, '0');
  return text;
}

class Writer {
 public:
  explicit Writer(bool indented) : indented_(indented) {}

  std::string Text(const Json& value) && {
    Write(value);
    return std::move(out_);
  }

 private:
  using Entry = const boost::json::key_value_pair*;

  void Write(const Json& value) {
    using enum boost::json::kind;
    switch (value.kind()) {
      case null:
        out_ += "null";
        return;
      case bool_:
        out_ += value.get_bool() ? "true" : "false";
        return;
      case int64:
        out_ += std::to_string(value.get_int64());
        return;
      case uint64:
        out_ += std::to_string(value.get_uint64());
        return;
      case double_:
        out_ += FormatDouble(value.get_double());
        return;
      case string:
        return WriteString(out_, value.get_string());
      case array:
        return WriteArray(value.get_array());
      case object:
        return WriteObject(value.get_object());
    }
  }

  void WriteArray(const JsonArray& array) {
    Open('[');
    for (const Json& item : array) {
      StartItem(&item == array.begin());
      Write(item);
    }
    Close(']', array.empty());
  }

  void WriteObject(const JsonObject& object) {
    Open('{');
    // What was read from the store is in order already.
    if (std::ranges::is_sorted(object, {}, [](const auto& entry) { return std::string_view(entry.key()); })) {
      for (const auto& entry : object) WriteEntry(&entry, &entry == object.begin());
    } else {
      const std::vector<Entry> entries = SortedEntries(object);
      for (const Entry entry : entries) WriteEntry(entry, entry == entries.front());
    }
    Close('}', object.empty());
  }

  void WriteEntry(Entry entry, bool first) {
    StartItem(first);
    WriteString(out_, entry->key());
    out_ += ':';
    if (indented_) out_ += ' ';
    Write(entry->value());
  }

  void Open(char bracket) {
    out_ += bracket;
    ++depth_;
  }
  void StartItem(bool first) {
    if (!first) out_ += ',';
    BreakLine();
  }
  void Close(char bracket, bool empty) {
    --depth_;
    if (!empty) BreakLine();
    out_ += bracket;
  }
  void BreakLine() {
    if (indented_) (out_ += '\n').append(4 * depth_, ' ');
  }

  bool indented_;
  size_t depth_ = 0;
  std::string out_;
};

}  // namespace

std::vector<const boost::json::key_value_pair*> SortedEntries(const JsonObject& object) {
  std::vector<const boost::json::key_value_pair*> entries;
  entries.reserve(object.size());
  for (const auto& entry : object) entries.push_back(&entry);
  std::ranges::sort(entries, {}, [](const auto* entry) { return std::string_view(entry->key()); });
  return entries;
}

std::string Serialize(const Json& value) { return Writer(false).Text(value); }
std::string SerializeIndented(const Json& value) { return Writer(true).Text(value); }

}  // namespace kubefed::api

#include "federation/client/kubeconfig_text.h"

#include <algorithm>
#include <span>
#include <vector>

#include <boost/algorithm/string/replace.hpp>

#include "federation/api/status.h"
#include "federation/api/yaml.h"

namespace kubefed::client {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

using Lines = std::span<const std::string_view>;

std::vector<std::string_view> LinesOf(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

size_t IndentOf(std::string_view line) { return std::min(line.find_first_not_of(' '), line.size() - 1); }
bool IsRemark(std::string_view line) { return line[IndentOf(line)] == '#' || line[IndentOf(line)] == '\n'; }
bool StartsField(std::string_view line) { return IndentOf(line) == 0 && !IsRemark(line) && line[0] != '-'; }

std::string Joined(Lines lines, bool only_remarks = false) {
  std::string text;
  for (const std::string_view line : lines)
    if (!only_remarks || IsRemark(line)) text += line;
  return text;
}

// Cuts before each line that `starts` accepts. The first part is what comes before any.
std::vector<Lines> Split(Lines lines, const auto& starts) {
  std::vector<Lines> parts;
  auto begin = lines.begin();
  for (auto line = lines.begin(); line != lines.end(); ++line)
    if (starts(*line)) parts.emplace_back(std::exchange(begin, line), line);
  parts.emplace_back(begin, lines.end());
  return parts;
}

std::string FieldText(std::string_view key, const api::Json& value) {
  return api::ToYaml(api::JsonObject{{key, value}});
}

// `lines` are one top-level field, which holds `before` and must hold `after`.
std::string RewriteField(Lines lines, std::string_view key, const api::Json& before, const api::Json& after) {
  const api::JsonArray& old_items = api::ArrayAt(before, {});
  const api::JsonArray& new_items = api::ArrayAt(after, {});
  const auto first = std::find_if_not(lines.begin() + 1, lines.end(), IsRemark);
  const size_t indent = first == lines.end() ? 0 : IndentOf(*first);
  const auto parts = Split(lines, [&](auto line) { return IndentOf(line) == indent && line[indent] == '-'; });
  if (old_items.empty() || new_items.empty() || parts.size() != old_items.size() + 1)
    return FieldText(key, after) + Joined(lines, true);

  std::string text = Joined(parts.front());
  size_t kept = 0;
  for (size_t index = 0; index < old_items.size(); ++index) {
    const bool stays = kept < new_items.size() && new_items[kept] == old_items[index];
    text += Joined(parts[index + 1], !stays);
    kept += stays ? 1 : 0;
  }
  for (; kept < new_items.size(); ++kept) {
    api::JsonArray alone;
    alone.push_back(new_items[kept]);
    const std::string item = api::ToYaml(alone);
    for (const std::string_view line : LinesOf(item)) text.append(indent, ' ').append(line);
  }
  return text;
}

std::string Splice(std::string_view text, const api::Json& before, const api::Json& wanted) {
  const auto lines = LinesOf(text);
  std::string result;
  for (const Lines field : Split(lines, StartsField)) {
    const std::string_view key = field.empty() ? "" : field.front().substr(0, field.front().find(':'));
    const api::Json* old_value = api::Find(before, {key});
    const api::Json* new_value = api::Find(wanted, {key});
    const bool changes = old_value && new_value && *old_value != *new_value;
    result += changes ? RewriteField(field, key, *old_value, *new_value) : Joined(field);
  }
  for (const auto& field : wanted.as_object())
    if (!api::Find(before, {field.key()})) result += FieldText(field.key(), field.value());
  return result;
}

bool ReadsAs(std::string_view text, const api::Json& wanted) {
  try {
    return api::ParseYaml(text) == wanted;
  } catch (const api::StatusError&) {
    return false;
  }
}

}  // namespace

std::string RewriteKubeconfig(std::string_view original, const api::Json& wanted) {
  const api::Json before = api::ParseYaml(original);
  const std::string mark(original.starts_with(kByteOrderMark) ? kByteOrderMark : "");
  std::string text(original.substr(mark.size()));
  if (text.starts_with('{')) return api::SerializeIndented(wanted) + "\n";
  const bool windows = text.contains("\r\n");
  boost::replace_all(text, "\r\n", "\n");
  if (!text.empty() && !text.ends_with('\n')) text += '\n';

  // Splicing knows only the usual layout, so the parser has the last word.
  text = Splice(text, before, wanted);
  if (!ReadsAs(text, wanted)) text = api::ToYaml(wanted);
  if (windows) boost::replace_all(text, "\n", "\r\n");
  return mark + text;
}

}  // namespace kubefed::client

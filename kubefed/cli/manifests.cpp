#include "kubefed/cli/manifests.h"

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <iterator>

#include <fmt/core.h>

#include "federation/api/json/status.h"
#include "federation/api/json/yaml.h"
#include "federation/base/files.h"

namespace kubefed::cli {
namespace {

namespace fs = std::filesystem;

void AddObjects(const api::Json& document, std::vector<api::Json>& objects) {
  const std::string_view kind = api::StringAt(document, {"kind"});
  if (kind.empty() || api::StringAt(document, {"apiVersion"}).empty())
    throw api::BadRequest("it is not an object with an apiVersion and a kind");
  if (!kind.ends_with("List") || !api::Find(document, {"items"})) return objects.push_back(document);
  for (api::Json item : api::ArrayAt(document, {"items"})) {
    // An API server's own list names the kind only once.
    if (item.is_object() && !api::Find(item, {"kind"}) && !api::Find(item, {"apiVersion"})) {
      api::Ensure(item, {"apiVersion"}) = document.at("apiVersion");
      api::Ensure(item, {"kind"}) = kind.substr(0, kind.rfind("List"));
    }
    AddObjects(item, objects);
  }
}

void AddText(const std::string& name, std::string_view text, std::vector<api::Json>& objects) {
  std::string where = name;
  try {
    size_t number = 0;
    for (const api::Json& document : api::ParseYamlDocuments(text)) {
      where = fmt::format("{}, document {}", name, ++number);
      AddObjects(document, objects);
    }
  } catch (const api::StatusError& error) {
    throw std::runtime_error(fmt::format("{}: {}", where, error.what()));
  }
}

std::vector<fs::path> FilesAt(const fs::path& source, bool recursive) {
  if (!fs::is_directory(source)) return {source};
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator at(source), end; at != end; ++at) {
    if (!recursive) at.disable_recursion_pending();
    const fs::path extension = at->path().extension();
    if (!at->is_directory() && (extension == ".yaml" || extension == ".yml" || extension == ".json"))
      files.push_back(at->path());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::vector<api::Json> ReadManifests(const std::vector<std::string>& sources, bool recursive) {
  std::vector<api::Json> objects;
  for (const std::string& source : sources) {
    if (source == "-") {
      AddText("standard input", std::string(std::istreambuf_iterator<char>(std::cin), {}), objects);
      continue;
    }
    for (const fs::path& file : FilesAt(source, recursive)) AddText(file, base::ReadFile(file), objects);
  }
  if (objects.empty()) throw std::runtime_error("the manifests hold no object");
  return objects;
}

}  // namespace kubefed::cli

#include "federation/client/config/kubeconfig.h"

#include <algorithm>
#include <set>
#include <thread>

#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include "federation/api/json/yaml.h"
#include "federation/base/crypto.h"
#include "federation/base/environment.h"
#include "federation/base/files.h"
#include "federation/client/config/exec_plugin.h"
#include "federation/client/paths.h"

namespace kubefed::client {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = "kubefed";
constexpr std::string_view kCurrent = "current-context";
// An entry of kind "user" is an item of the list "users", and keeps its settings under "user".
constexpr std::array<std::string_view, 3> kSections{"cluster", "user", "context"};

std::string ListOf(std::string_view section) { return std::string(section) + "s"; }

std::string TextOf(const fs::path& file) { return fs::exists(file) ? base::ReadFile(file) : ""; }

api::Json Parse(const fs::path& file, std::string_view text) {
  try {
    const auto documents = api::ParseYamlDocuments(text);
    if (documents.empty()) return api::JsonObject();
    if (documents.size() > 1)
      throw api::BadRequest("it has several documents; list separate files in KUBECONFIG");
    const api::Json& content = documents.front();
    const std::string_view kind = api::StringAt(content, {"kind"});
    if (!content.is_object() || (!kind.empty() && kind != "Config"))
      throw api::BadRequest("it is not a kubeconfig: that is a mapping with `kind: Config`");
    for (const std::string_view section : kSections)
      if (const api::Json* list = api::Find(content, {ListOf(section)});
          list && !list->is_array() && !list->is_null())
        throw api::BadRequest(ListOf(section) + " is not a list");
    return content;
  } catch (const api::StatusError& error) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", file.string(), error.what()));
  }
}

void EraseEntry(api::Json& content, std::string_view section, std::string_view name) {
  api::Json* list = api::Find(content, {ListOf(section)});
  if (!list || !list->is_array()) return;
  api::JsonArray& items = list->as_array();
  const auto named = [&](const api::Json& item) { return api::StringAt(item, {"name"}) == name; };
  items.erase(std::remove_if(items.begin(), items.end(), named), items.end());
}

// kubectl locks a kubeconfig by making a file beside it, which stays if it is killed. Ours is a symbolic
// link, made only while we hold a lock on the folder, so one that we find then is known to be stale.
class EditLock {
 public:
  explicit EditLock(const fs::path& file)
      : path_(file.string() + ".lock"), folder_(std::fopen(file.parent_path().c_str(), "re")) {
    for (int attempts = 100; folder_ && attempts > 0; --attempts) {
      if (flock(fileno(folder_.get()), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
        if (fs::is_symlink(path_)) fs::remove(path_);
        if (symlink("locked by kubefed", path_.c_str()) == 0) return;
        if (errno != EEXIST) break;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(30));
    }
    if (errno != EEXIST && errno != EWOULDBLOCK)
      throw std::system_error(errno, std::generic_category(), "cannot write " + file.string());
    throw std::runtime_error(
        fmt::format("another program is editing {}; if none is, remove {}", file.string(), path_));
  }
  EditLock(const EditLock&) = delete;
  EditLock& operator=(const EditLock&) = delete;
  ~EditLock() { unlink(path_.c_str()); }

 private:
  struct Close {
    void operator()(std::FILE* opened) const { std::fclose(opened); }
  };

  std::string path_;
  std::unique_ptr<std::FILE, Close> folder_;
};

}  // namespace

// The settings of one context, cluster or user.
struct Kubeconfig::Entry {
  [[nodiscard]] std::runtime_error Problem(std::string_view key, std::string_view problem) const {
    return std::runtime_error(fmt::format("{} of {} in {} {}", key, title, file.string(), problem));
  }

  [[nodiscard]] std::string Text(std::string_view key) const {
    const api::Json* value = api::Find(settings, {key});
    if (value && !value->is_string() && !value->is_null())
      throw Problem(key, "is not a string; put it in quotes");
    return std::string(api::StringAt(settings, {key}));
  }

  [[nodiscard]] bool Flag(std::string_view key) const {
    const api::Json* value = api::Find(settings, {key});
    if (value && !value->is_bool() && !value->is_null()) throw Problem(key, "is neither true nor false");
    return api::BoolAt(settings, {key});
  }

  [[nodiscard]] std::string FileNamedBy(std::string_view key) const {
    const std::string name = Text(key);
    return name.empty() ? "" : base::ReadFile(file.parent_path() / name);
  }

  // From KEY-data, or else from the file that KEY names.
  [[nodiscard]] std::string Pem(const std::string& key) const {
    const auto embedded = base::DecodeBase64(Text(key + "-data"));
    if (!embedded) throw Problem(key + "-data", "is not base64");
    return embedded->empty() ? FileNamedBy(key) : *embedded;
  }

  [[nodiscard]] std::string Token() const {
    std::string token = Text("token");
    if (token.empty() || fs::is_regular_file(file.parent_path() / Text("tokenFile")))
      token = FileNamedBy("tokenFile");
    if (token.empty()) token = api::StringAt(settings, {"auth-provider", "config", "id-token"});
    if (token.empty() && !api::ObjectAt(settings, {"auth-provider"}).empty())
      throw Problem("auth-provider", "holds no id-token; use an exec plugin instead");
    return boost::trim_copy(token);
  }

  [[nodiscard]] std::vector<std::string> Headers() const {
    std::vector<std::string> lines;
    if (!Text("username").empty())
      lines.push_back("Authorization: Basic " +
                      base::EncodeBase64(Text("username") + ":" + Text("password")));
    if (!Text("as").empty()) lines.push_back("Impersonate-User: " + Text("as"));
    if (!Text("as-uid").empty()) lines.push_back("Impersonate-Uid: " + Text("as-uid"));
    for (const api::Json& group : api::ArrayAt(settings, {"as-groups"}))
      lines.push_back(fmt::format("Impersonate-Group: {}", api::StringAt(group, {})));
    for (const auto& extra : api::ObjectAt(settings, {"as-user-extra"}))
      for (const api::Json& value : api::ArrayAt(extra.value(), {}))
        lines.push_back(
            fmt::format("Impersonate-Extra-{}: {}", EscapeSegment(extra.key()), api::StringAt(value, {})));
    return lines;
  }

  std::string title;
  fs::path file;
  api::Json settings;
};

Kubeconfig Kubeconfig::Load(const fs::path& explicit_file) {
  if (!explicit_file.empty()) return Kubeconfig({explicit_file});
  std::vector<std::string> names;
  boost::split(names, base::Environment("KUBECONFIG"), [](char letter) { return letter == ':'; });
  std::erase(names, "");
  if (names.empty()) return Kubeconfig({base::HomeFolder() / ".kube" / "config"});
  return Kubeconfig(std::vector<fs::path>(names.begin(), names.end()));
}

Kubeconfig::Kubeconfig(const std::vector<fs::path>& files) {
  for (const fs::path& path : files) files_.push_back({fs::absolute(path), Parse(path, TextOf(path))});
}

std::string Kubeconfig::CurrentContext() const {
  for (const File& file : files_)
    if (const auto name = api::StringAt(file.content, {kCurrent}); !name.empty()) return std::string(name);
  return {};
}

std::vector<std::string> Kubeconfig::Contexts() const {
  std::set<std::string> names;
  for (const File& file : files_)
    for (const api::Json& item : api::ArrayAt(file.content, {"contexts"}))
      names.emplace(api::StringAt(item, {"name"}));
  return {names.begin(), names.end()};
}

bool Kubeconfig::Has(std::string_view context) const { return Lookup("context", context).has_value(); }

bool Kubeconfig::Uses(std::string_view name) const {
  return std::ranges::any_of(kSections, [&](auto section) { return Lookup(section, name).has_value(); });
}

std::string Kubeconfig::NamespaceOf(std::string_view context) const {
  const auto entry = Lookup("context", context);
  return entry ? entry->Text("namespace") : "";
}

FederationMark Kubeconfig::FederationOf(std::string_view context) const {
  // When kubectl deletes or renames a context, its cluster stays.
  const auto entry = Lookup(Has(context) ? "context" : "cluster", context);
  if (!entry) return {};
  for (const api::Json& extension : api::ArrayAt(entry->settings, {"extensions"}))
    if (api::StringAt(extension, {"name"}) == kExtension)
      return api::FromJson<FederationMark>(api::ObjectAt(extension, {"extension"}));
  return {};
}

bool Kubeconfig::NeedsPlugin(std::string_view context) const {
  const auto user = Lookup("user", Require("context", context).Text("user"));
  // As in kubectl, a credential that is written down wins over a plugin.
  return user && !api::ObjectAt(user->settings, {"exec"}).empty() && user->Token().empty() &&
         user->Pem("client-certificate").empty();
}

Endpoint Kubeconfig::Resolve(std::string_view context) const {
  const Entry names = Require("context", context);
  const Entry cluster = Require("cluster", names.Text("cluster"));
  Endpoint endpoint{.server = boost::trim_copy(cluster.Text("server")),
                    .authority = cluster.Pem("certificate-authority"),
                    .tls_server_name = cluster.Text("tls-server-name"),
                    .proxy_url = cluster.Text("proxy-url"),
                    .insecure_skip_tls_verify = cluster.Flag("insecure-skip-tls-verify")};
  if (endpoint.server.empty()) throw cluster.Problem("server", "is missing");
  if (!endpoint.server.contains("://")) endpoint.server.insert(0, "https://");
  if (names.Text("user").empty()) return endpoint;

  const Entry user = Require("user", names.Text("user"));
  endpoint.token = user.Token();
  endpoint.certificate = user.Pem("client-certificate");
  endpoint.key = user.Pem("client-key");
  endpoint.headers = user.Headers();
  if (NeedsPlugin(context))
    RunExecPlugin(user.settings.at("exec"), cluster.settings, user.file.parent_path(), endpoint);
  return endpoint;
}

void Kubeconfig::Put(const ContextEntry& entry) {
  const auto existing = Lookup("context", entry.name);
  auto file = std::ranges::find_if(files_, [&](const File& each) {
    return existing ? each.path == existing->file : fs::exists(each.path);
  });
  if (file == files_.end()) file = files_.begin();
  const api::Json added = KubeconfigOf(entry);
  const bool becomes_current = CurrentContext().empty();
  Edit(*file, [&](api::Json& content) {
    for (const std::string_view key : {"apiVersion", "kind"}) api::Ensure(content, {key}) = added.at(key);
    if (becomes_current) api::Ensure(content, {kCurrent}) = entry.name;
    for (const std::string_view section : kSections) {
      const api::Json& item = added.at(ListOf(section)).at(0);
      api::Json& list = api::Ensure(content, {ListOf(section)});
      if (list.is_null()) list.emplace_array();
      if (std::ranges::count(list.as_array(), item) > 0) continue;
      EraseEntry(content, section, entry.name);
      list.as_array().push_back(item);
    }
  });
}

void Kubeconfig::SetCertificate(std::string_view context, std::string_view certificate,
                                std::string_view key) {
  const std::string user = Require("context", context).Text("user");
  Edit(*std::ranges::find(files_, Require("user", user).file, &File::path), [&](api::Json& content) {
    for (api::Json item : api::JsonArray(api::ArrayAt(content, {"users"}))) {
      if (api::StringAt(item, {"name"}) != user) continue;
      for (const std::string_view file : {"client-certificate", "client-key"})
        api::Erase(item, {"user", file});
      api::Ensure(item, {"user", "client-certificate-data"}) = base::EncodeBase64(certificate);
      api::Ensure(item, {"user", "client-key-data"}) = base::EncodeBase64(key);
      EraseEntry(content, "user", user);
      content.at("users").as_array().push_back(item);
    }
  });
}

void Kubeconfig::Remove(std::string_view context) {
  const auto entry = Lookup("context", context);
  if (!entry) return;
  const auto is_shared = [&](std::string_view section) {
    return std::ranges::any_of(Contexts(), [&](const std::string& other) {
      return other != context && Require("context", other).Text(section) == entry->Text(section);
    });
  };
  for (File& file : files_) {
    if (file.path != entry->file && api::StringAt(file.content, {kCurrent}) != context) continue;
    Edit(file, [&](api::Json& content) {
      if (api::StringAt(content, {kCurrent}) == context) api::Ensure(content, {kCurrent}) = "";
      EraseEntry(content, "context", context);
      for (const std::string_view section : {"cluster", "user"})
        if (!is_shared(section)) EraseEntry(content, section, entry->Text(section));
    });
  }
}

std::optional<Kubeconfig::Entry> Kubeconfig::Lookup(std::string_view section, std::string_view name) const {
  std::optional<Entry> found;
  for (const File& file : files_) {
    for (const api::Json& item : api::ArrayAt(file.content, {ListOf(section)})) {
      if (api::StringAt(item, {"name"}) != name) continue;
      if (found) throw found->Problem("the name", "is used twice");
      found = Entry{fmt::format("{} \"{}\"", section, name), file.path, api::ObjectAt(item, {section})};
    }
    if (found) break;
  }
  return found;
}

Kubeconfig::Entry Kubeconfig::Require(std::string_view section, std::string_view name) const {
  if (auto entry = Lookup(section, name)) return std::move(*entry);
  std::vector<std::string> paths;
  paths.reserve(files_.size());
  for (const File& file : files_)
    paths.push_back(file.path.string() + (fs::exists(file.path) ? "" : " (no such file)"));
  throw std::runtime_error(fmt::format("there is no {} \"{}\" in {}", section, name, fmt::join(paths, ", ")));
}

void Kubeconfig::Edit(File& file, const std::function<void(api::Json&)>& edit) {
  fs::create_directories(file.path.parent_path());
  const EditLock lock(file.path);
  const api::Json before = Parse(file.path, TextOf(file.path));
  api::Json content = before;
  edit(content);
  if (content != before) base::WritePrivateFile(file.path, api::ToYaml(content));
  file.content = std::move(content);
}

api::Json KubeconfigOf(const ContextEntry& entry) {
  const Endpoint& endpoint = entry.endpoint;
  const auto non_empty = [](api::StringMap fields) {
    std::erase_if(fields, [](const auto& field) { return field.second.empty(); });
    return api::ToJson(fields);
  };
  api::Json cluster = non_empty({{"server", endpoint.server},
                                 {"certificate-authority-data", base::EncodeBase64(endpoint.authority)},
                                 {"tls-server-name", endpoint.tls_server_name},
                                 {"proxy-url", endpoint.proxy_url}});
  if (endpoint.insecure_skip_tls_verify) api::Ensure(cluster, {"insecure-skip-tls-verify"}) = true;
  const api::Json user = non_empty({{"token", endpoint.token},
                                    {"client-certificate-data", base::EncodeBase64(endpoint.certificate)},
                                    {"client-key-data", base::EncodeBase64(endpoint.key)}});
  api::Json context = non_empty({{"cluster", entry.name}, {"user", entry.name}, {"namespace", entry.ns}});
  if (!entry.federation.uid.empty())
    for (api::Json* settings : {&cluster, &context})
      api::Ensure(*settings, {"extensions"})
          .emplace_array()
          .push_back(api::JsonObject{{"name", kExtension}, {"extension", api::ToJson(entry.federation)}});

  api::Json config = api::JsonObject{{"apiVersion", "v1"}, {"kind", "Config"}, {kCurrent, entry.name}};
  const auto add = [&](std::string_view section, const api::Json& settings) {
    api::Ensure(config, {ListOf(section)})
        .emplace_array()
        .push_back(api::JsonObject{{"name", entry.name}, {section, settings}});
  };
  add("cluster", cluster);
  add("user", user);
  add("context", context);
  return config;
}

}  // namespace kubefed::client

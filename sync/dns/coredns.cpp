// CoreDNS's etcd plugin keeps one record a key, under the name's labels in reverse:
// /skydns/com/example/shop/ID holds {"host": ADDRESS or NAME, "ttl": 30, "group": "shop.example.com"}.
#include <algorithm>
#include <charconv>

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/split.hpp>

#include "federation/base/crypto.h"
#include "federation/client/etcd/etcd.h"
#include "sync/dns/provider.h"

namespace kubefed::dns {
namespace {

// The plugin has no wildcard records: to it, `*` is a search. A Corefile can fall back to this label.
constexpr std::string_view kWildcardLabel = "_wildcard";
// Without records here, the plugin answers for the zone itself with all that is in it.
constexpr std::string_view kApexLabels = "apex.dns.";
// The plugin reads those, and the zone's name servers, from below this label.
constexpr std::string_view kReservedLabel = "dns.";

std::string Reversed(std::string_view text, char separator, const char* joint) {
  std::vector<std::string> parts;
  boost::split(parts, text, [&](char letter) { return letter == separator; });
  std::ranges::reverse(parts);
  return boost::join(parts, joint);
}

std::string ShortHash(std::string_view text) { return base::EncodeHex(base::Sha256(text).substr(0, 6)); }

class CoreDns final : public Provider {
 public:
  CoreDns(base::Clock& clock, client::Connector connect, const Settings& settings,
          const std::string& federation_uid)
      : etcd_(clock, std::move(connect),
              {.servers = settings.etcd_servers,
               .authority = settings.etcd_authority,
               .certificate = settings.etcd_certificate,
               .key = settings.etcd_key}),
        root_(settings.etcd_path + "/"),
        zone_(settings.zone),
        apex_(std::string(kApexLabels) + zone_),
        mark_("kubefed-" + ShortHash(federation_uid) + "-"),
        epoch_key_(root_ + "_kubefed/" + mark_ + "epoch") {}

  base::Task<Published> Read() override {
    Published published;
    published.closed.insert(std::string(kReservedLabel) + zone_);
    keys_.clear();
    const client::EtcdPage epoch = co_await etcd_.Range({.key = epoch_key_});
    epoch_revision_ = epoch.entries.empty() ? 0 : epoch.entries.front().revision;
    const std::string text = epoch.entries.empty() ? "" : epoch.entries.front().value.value_or("");
    std::from_chars(text.data(), text.data() + text.size(), published.epoch.emplace(0));
    const auto absorb = [&](const client::EtcdEntry& entry) { Absorb(entry, published); };
    co_await etcd_.Scan(root_ + Reversed(zone_, '.', "/") + "/", absorb);
    co_return published;
  }

  base::Task<> Write(Records changes) override {
    for (client::EtcdTransaction& transaction : TransactionsFor(changes))
      co_await CommitUnlessTakenOver(std::move(transaction));
  }

  base::Task<> TakeOver(int64_t epoch) override {
    return CommitUnlessTakenOver({.writes = {{.key = epoch_key_, .value = std::to_string(epoch)}}});
  }

 private:
  // If it fails, the next Read shows why.
  base::Task<> CommitUnlessTakenOver(client::EtcdTransaction transaction) {
    transaction.conditions = {{.key = epoch_key_, .revision = epoch_revision_}};
    co_await etcd_.Commit(std::move(transaction));
  }

  [[nodiscard]] std::string PathOf(std::string name) const {
    if (name == zone_) name = apex_;
    if (name.starts_with('*')) name.replace(0, 1, kWildcardLabel);
    return root_ + Reversed(name, '.', "/");
  }

  // Empty for the zone's own folder, which answers for no name.
  [[nodiscard]] std::string NameAt(std::string_view path) const {
    std::string name = Reversed(path.substr(root_.size()), '/', ".");
    if (name == zone_) return "";
    if (name.starts_with(std::string(kWildcardLabel) + ".")) name.replace(0, kWildcardLabel.size(), "*");
    return name == apex_ ? zone_ : name;
  }

  void Absorb(const client::EtcdEntry& entry, Published& published) {
    const size_t slash = entry.key.rfind('/');
    const std::string name = NameAt(std::string_view(entry.key).substr(0, slash));
    api::Json value;
    try {
      value = api::ParseJson(entry.value.value_or(""));
    } catch (const api::StatusError&) {
      value = nullptr;
    }
    if (!std::string_view(entry.key).substr(slash + 1).starts_with(mark_)) {
      // Only text records can stand beside ours: asked for an address, the plugin follows a mail record too.
      if (!api::StringAt(value, {"host"}).empty())
        AbsorbForeign(entry.key, !api::StringAt(value, {"group"}).empty(), published);
      return;
    }
    const bool first = keys_[name].empty();
    keys_[name].insert(entry.key);
    Record& record = published.ours[name];
    if (first) record.ttl_seconds = api::IntAt(value, {"ttl"}).value_or(0);
    if (record.ns.empty()) record.ns = api::StringAt(value, {"namespace"});
    const std::string target(api::StringAt(value, {"host"}));
    record.AddTarget(target);
    // No plan has a TTL of zero, so a name with a key that someone has changed is written again.
    if (target.empty() || entry.key != KeyOf(name, target) || entry.value != ValueOf(name, record, target))
      record.ttl_seconds = 0;
  }

  // The plugin answers a name with all the keys below it, or if there are none, with the name's own key. Of
  // those that have a group, it takes only the nearest group.
  void AbsorbForeign(std::string_view key, bool has_group, Published& published) const {
    const auto parent = [](std::string_view path) { return path.substr(0, path.rfind('/')); };
    published.foreign.insert({NameAt(key), NameAt(parent(key))});
    published.closed.insert(NameAt(key));
    if (!has_group) {
      published.closed.insert(NameAt(parent(key)));
      for (std::string_view path = parent(key); !NameAt(path).empty(); path = parent(path))
        published.foreign.insert(NameAt(path));
    }
    // The zone's own records may stand directly in its folder, where ours for it would hide them.
    if (NameAt(parent(key)).empty()) published.foreign.insert(zone_);
    // Closing the zone would refuse every name.
    published.closed.erase(zone_);
  }

  [[nodiscard]] std::string KeyOf(const std::string& name, const std::string& target) const {
    return PathOf(name) + "/" + mark_ + ShortHash(target);
  }

  // The group keeps the records of the names below this one out of its answer.
  static std::string ValueOf(const std::string& name, const Record& record, const std::string& target) {
    return api::Serialize(api::JsonObject{
        {"host", target}, {"ttl", record.ttl_seconds}, {"group", name}, {"namespace", record.ns}});
  }

  // A name changes in one transaction if it fits in one, and else gains its new keys before it loses the old.
  std::vector<client::EtcdTransaction> TransactionsFor(const Records& changes) {
    constexpr size_t kMost = client::Etcd::kMaxOperations;
    std::vector<client::EtcdTransaction> transactions;
    for (const auto& [name, record] : changes) {
      std::vector<client::EtcdWrite> writes;
      std::set<std::string> stale = keys_[name];
      for (const std::string& target : record.Targets()) {
        writes.push_back({.key = KeyOf(name, target), .value = ValueOf(name, record, target)});
        stale.erase(writes.back().key);
      }
      for (const std::string& key : stale) writes.push_back({.key = key});
      if (transactions.empty() || transactions.back().writes.size() + writes.size() > kMost)
        transactions.emplace_back();
      for (client::EtcdWrite& write : writes) {
        if (transactions.back().writes.size() == kMost) transactions.emplace_back();
        transactions.back().writes.push_back(std::move(write));
      }
    }
    return transactions;
  }

  client::Etcd etcd_;
  std::string root_;
  std::string zone_;
  std::string apex_;
  // How the last part of each of our keys starts.
  std::string mark_;
  // Outside every zone. It is absent until a restored hub takes over.
  std::string epoch_key_;
  int64_t epoch_revision_ = 0;
  // Ours, by name, as last read.
  std::map<std::string, std::set<std::string>> keys_;
};

}  // namespace

std::unique_ptr<Provider> CoreDnsProvider(base::Clock& clock, client::Connector connect,
                                          const Settings& settings, const std::string& federation_uid) {
  return std::make_unique<CoreDns>(clock, std::move(connect), settings, federation_uid);
}

}  // namespace kubefed::dns

#pragma once

#include "sync/ledger.h"
#include "sync/lookout.h"

namespace kubefed::sync {

// Reads the data of each Secret and ConfigMap that names a source cluster into the hub's object. From there
// it is sent like any other edit.
class Sources {
 public:
  Sources(registry::Registry& registry, base::Scheduler& scheduler, client::Connector connect,
          Members members);

  // For every change to the hub's objects.
  void Notice(const Entry& entry);
  // How an object with a source stands in that cluster.
  [[nodiscard]] Problem StatusOf(const api::Key& key) const;

 private:
  struct Sourced {
    std::string cluster;
    std::string data;  // The hub's, as the lookout summarizes the source's.
  };

  base::Task<> Run();
  base::Task<bool> Store(api::Key key, Sourced read);
  // Null if the source has none to give now.
  [[nodiscard]] const std::string* DataInSource(const api::Key& key, const std::string& cluster) const;

  registry::Registry& registry_;
  base::Scheduler& scheduler_;
  Members members_;
  std::map<api::Key, Sourced> sourced_;
  base::Signal changed_;
  Lookout lookout_;
  base::TaskGroup running_;
};

// Replaces the data of a Secret or ConfigMap with that of another, which may be null.
void CopyData(const api::Json& from, api::Json& to);

}  // namespace kubefed::sync

#pragma once

#include "federation/base/timestamp.h"

namespace kubefed::sync {

// How many copies of one kind a syncer works on at once. It widens until a short queue forms in the member,
// so distance costs no throughput and the member batches its writes. It narrows when that queue would hold an
// urgent edit up, or requests are turned away.
class ConcurrencyLimit {
 public:
  // Each request under way costs the hub buffers, and over HTTP/1.1 a connection, so the syncers that are
  // busy at once share a budget. None gets less than one, and so none waits for another.
  [[nodiscard]] size_t Size(size_t busy_syncers = 1) const;

  // What a member may have in flight, over all its kinds.
  [[nodiscard]] static size_t Widest(size_t busy_syncers);
  void Answered(base::Duration latency);
  void Overloaded();

 private:
  static constexpr size_t kUsual = 8;
  static constexpr size_t kWidest = 64;
  static constexpr size_t kForTheFleet = 1024;

  size_t size_ = kUsual;
  base::Duration fastest_ = base::Duration::max();
};

}  // namespace kubefed::sync

#include "sync/desired/assignment.h"

#include <atomic>

namespace kubefed::sync {

uint64_t SpecRevision::NextId() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

bool Assignment::AsksTheSameAs(const Assignment& other) const {
  return IdOf(spec) == IdOf(other.spec) && patch == other.patch && over == other.over &&
         !outcome == !other.outcome;
}

}  // namespace kubefed::sync

#pragma once

#include <array>

#include "federation/api/grid.h"
#include "sync/status/deliveries.h"

namespace kubefed::sync {

// The state of every copy, at about one time.
struct StatusSnapshot {
  struct Cell {
    uint32_t cluster : 24;
    uint32_t state : 8;

    [[nodiscard]] api::CopyState State() const { return static_cast<api::CopyState>(state); }
  };
  struct Row {
    api::Key key;
    std::vector<Cell> cells;  // None for NotSelected.
  };

  std::vector<std::string> clusters;
  // In key order: what is for the members, and what still has copies.
  std::vector<Row> rows;
  base::Instant taken;
};
using StatusSnapshotPtr = std::shared_ptr<const StatusSnapshot>;

// Copies, by state.
struct StateCounts {
  static constexpr size_t kStates =
      boost::mp11::mp_size<boost::describe::describe_enumerators<api::CopyState>>::value;

  [[nodiscard]] api::CopyCounts Named() const;

  std::array<int64_t, kStates> counts{};
};

// Takes a snapshot when one is asked for, in slices, and with at most a tenth of the hub's time however many
// ask.
class StatusSnapshotter {
 public:
  StatusSnapshotter(const Fleet& fleet, const MemberSyncers& syncers, const Sources& sources)
      : fleet_(fleet), syncers_(syncers), sources_(sources) {}

  // A new one if that is quick, or else the last.
  base::Task<StatusSnapshotPtr> Latest();
  // Of one copy, now.
  [[nodiscard]] SyncStatus StatusOf(const MemberSyncer& syncer, const DesiredObject& desired,
                                    bool explain = false) const {
    return StatusIn(syncer, sources_, desired, explain);
  }

 private:
  base::Task<> TakeSnapshot();
  base::Task<> ForgetWhenUnused();

  const Fleet& fleet_;
  const MemberSyncers& syncers_;
  const Sources& sources_;
  StatusSnapshotPtr latest_;
  base::Instant next_allowed_;
  base::Task<> taking_;
  base::Task<> forgetting_;
};

}  // namespace kubefed::sync

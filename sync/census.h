#pragma once

#include <array>

#include "federation/api/grid.h"
#include "sync/deliveries.h"

namespace kubefed::sync {

// The state of every copy, at about one time.
struct Census {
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
using CensusPtr = std::shared_ptr<const Census>;

// Copies, by state.
struct Tally {
  static constexpr size_t kStates =
      boost::mp11::mp_size<boost::describe::describe_enumerators<api::CopyState>>::value;

  [[nodiscard]] api::CopyCounts Named() const;

  std::array<int64_t, kStates> counts{};
};

// Takes a census when one is asked for, in slices, and with at most a tenth of the hub's time however many
// ask.
class Surveyor {
 public:
  Surveyor(const Fleet& fleet, const Lanes& lanes, const Sources& sources)
      : fleet_(fleet), lanes_(lanes), sources_(sources) {}

  // A new one if that is quick, or else the last.
  base::Task<CensusPtr> Latest();
  // Of one copy, now.
  [[nodiscard]] Problem StatusOf(const Lane& lane, const Entry& entry, bool explain = false) const {
    return StatusIn(lane, sources_, entry, explain);
  }

 private:
  base::Task<> Survey();
  base::Task<> ForgetWhenUnused();

  const Fleet& fleet_;
  const Lanes& lanes_;
  const Sources& sources_;
  CensusPtr latest_;
  base::Instant next_allowed_;
  base::Task<> survey_;
  base::Task<> forgetting_;
};

}  // namespace kubefed::sync

// Sainte-Laguë's method, as for seats in a parliament: each replica goes to the cluster that is furthest
// below its proportion. The order does not depend on the total, so scaling up takes from nobody.
#include <algorithm>
#include <queue>
#include <vector>

#include "selectors/preferences.h"

namespace kubefed::selectors {
namespace {

struct Seat {
  Preference preference;
  int64_t current = 0;
  uint64_t tie_break = 0;
  int64_t count = 0;
  // For the round under way.
  int64_t cap = 0;
  double weight = 0;
};

// FNV-1a and a final mix. Plans outlive the program, so the standard library's hash will not do.
uint64_t StableHash(std::string_view cluster, std::string_view key) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const std::string_view part : {cluster, key}) {
    for (const char c : part) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  }
  hash = (hash ^ (hash >> 32U)) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29U);
}

// Jumps to within a few replicas of the result, so that the time does not grow with the total.
void Approach(std::vector<Seat>& seats, int64_t total) {
  const auto share = [](const Seat& seat, double level) {
    return std::clamp(level * seat.weight, static_cast<double>(seat.count), static_cast<double>(seat.cap));
  };
  double low = 0;
  auto high = static_cast<double>(total);
  for (int round = 0; round < 80; ++round) {
    const double level = (low + high) / 2;
    double sum = 0;
    for (const Seat& seat : seats) sum += share(seat, level);
    (sum <= static_cast<double>(total - std::ssize(seats)) ? low : high) = level;
  }
  for (Seat& seat : seats) seat.count = static_cast<int64_t>(share(seat, low));
}

// Raises the counts towards `total`, each as far as its cap. A cluster with no weight gets only what the
// others cannot take, and only if `use_all`.
void Fill(std::vector<Seat>& seats, int64_t total, int64_t (*cap)(const Seat&), bool use_all) {
  for (const bool weighted : {true, false}) {
    for (Seat& seat : seats) {
      const bool takes_part = weighted ? seat.preference.weight > 0 : use_all;
      seat.cap = takes_part ? std::max(seat.count, cap(seat)) : seat.count;
      seat.weight = weighted ? static_cast<double>(seat.preference.weight) : 1;
    }
    Approach(seats, total);

    const auto rank = [](const Seat* seat) {
      return std::pair((static_cast<double>(seat->count) + 0.5) / seat->weight, seat->tie_break);
    };
    const auto later = [&](const Seat* a, const Seat* b) { return rank(a) > rank(b); };
    std::priority_queue<Seat*, std::vector<Seat*>, decltype(later)> line(later);
    int64_t left = total;
    for (Seat& seat : seats) {
      left -= seat.count;
      if (seat.count < seat.cap) line.push(&seat);
    }
    for (; left > 0 && !line.empty(); --left) {
      Seat* next = line.top();
      line.pop();
      if (++next->count < next->cap) line.push(next);
    }
  }
}

}  // namespace

Counts Divide(int64_t total, const Preferences& preferences, const Counts& current, std::string_view key) {
  std::vector<Seat> seats;
  seats.reserve(current.size());
  for (const auto& [cluster, count] : current)
    seats.push_back(
        {.preference = preferences.For(cluster), .current = count, .tie_break = StableHash(cluster, key)});
  Fill(seats, total, [](const Seat& seat) { return seat.preference.min; }, true);
  if (!preferences.rebalance)
    Fill(seats, total, [](const Seat& seat) { return std::min(seat.current, seat.preference.max); }, true);
  Fill(seats, total, [](const Seat& seat) { return seat.preference.max; }, false);

  Counts shares = current;
  auto seat = seats.begin();
  for (auto& [cluster, count] : shares) count = (seat++)->count;
  return shares;
}

}  // namespace kubefed::selectors

#include "e2e/etcd/history.h"

#include <functional>

#include <gmock/gmock.h>

namespace kubefed::e2e {
namespace {

// One client creates, updates, reads, loses a race, deletes and reads again.
History Sound() {
  using enum Verb;
  History history = {.log = {{10, "a", "1"}, {11, "a", "2"}, {13, "a", std::nullopt}},
                     .operations = {{kCreate, "a", "1", 0, 201, 10},
                                    {kUpdate, "a", "2", 10, 200, 11},
                                    {kGet, "a", "2", 0, 200, 11},
                                    {kUpdate, "a", "3", 10, 409},
                                    {kDelete, "a", "", 11, 200},
                                    {kGet, "a", "", 0, 404}}};
  history.watches = {{.from = 9, .events = history.log}};
  base::Instant now;
  for (Operation& operation : history.operations) {
    operation.start = now += std::chrono::seconds(1);
    operation.end = now += std::chrono::seconds(1);
  }
  return history;
}

TEST(HistoryCheck, TellsWhatTheModelAllowsFromWhatItDoesNot) {
  struct Case {
    const char* name;
    bool allowed;
    std::function<void(History&)> edit;
  };
  const auto read_old = [](History& h) {
    std::tie(h.operations[2].value, h.operations[2].revision) = std::pair("1", 10);
  };
  const std::vector<Case> cases = {
      {"as it was", true, [](History&) {}},
      {"a write with no reply happened", true, [](History& h) { h.operations[1].code = 0; }},
      {"a write with no reply did not", true, [](History& h) { h.operations[3].code = 504; }},
      {"an old read during the write", true,
       [&](History& h) {
         read_old(h);
         h.operations[2].start = h.operations[1].start;
       }},
      {"a stale read", false, read_old},
      {"a refused write happened", false, [](History& h) { h.operations[1].code = 503; }},
      {"an acknowledged write is lost", false, [](History& h) { h.operations[3].code = 200; }},
      {"a precondition was ignored", false, [](History& h) { h.operations[1].expected = 9; }},
      {"a conflict with nothing", false, [](History& h) { h.operations[3].expected = 11; }},
      {"a live object is not found", false, [](History& h) { h.operations[2].code = 404; }},
      {"a server error", false, [](History& h) { h.operations[2].code = 500; }},
      {"a watch skips", false,
       [](History& h) { h.watches[0].events.erase(h.watches[0].events.begin() + 1); }},
      {"a watch repeats", false, [](History& h) { h.watches[0].from = 10; }},
  };
  for (const Case& c : cases) {
    History history = Sound();
    c.edit(history);
    EXPECT_EQ(FindViolations(history).empty(), c.allowed) << c.name;
  }
}

}  // namespace
}  // namespace kubefed::e2e

#include "sync/policy/decide.h"

#include <gtest/gtest.h>

namespace kubefed::sync {
namespace {

using enum Action;
using enum Presence;
using enum Intent;

TEST(Decide, ChoosesTheSmallestSafeStep) {
  struct Case {
    const char* name;
    Situation situation;
    Action want;
  };
  const Case cases[] = {
      {"a missing copy is created", {kWanted, kAbsent}, kCreate},
      {"a converged copy costs nothing",
       {.intent = kWanted, .presence = kCurrent, .same_digest = true, .intact = true},
       kNone},
      {"an unexplained change is looked into",
       {.intent = kWanted, .presence = kCurrent, .same_digest = true},
       kCheck},
      {"an edit is sent", {kWanted, kCurrent}, kUpdate},
      {"a deselected copy is withdrawn", {kWithdrawn, kCurrent}, kWithdraw},
      {"an undecided copy stays as it is", {kUnknown, kCurrent}, kNone},
      {"a tombstone deletes", {kUnknown, kDeleted}, kDelete},
      {"the old copy of a remade object goes first", {kWanted, kDeleted}, kDelete},
      {"an orphaned copy loses its marks", {kUnknown, kOrphaned}, kRelease},
      {"a deletion finishes first", {.intent = kWanted, .presence = kCurrent, .terminating = true}, kWait},
      {"a name that is taken is a conflict", {kWanted, kForeign}, kReportConflict},
      {"the member's Namespace is used",
       {.intent = kWanted, .presence = kForeign, .same_digest = true, .shareable = true},
       kUse},
      {"unless it lacks our labels",
       {.intent = kWanted, .presence = kForeign, .shareable = true},
       kReportConflict},
      {"a backup's selector deletes nothing", {kWithdrawn, kUnconfirmed}, kReportStray},
      {"a copy with no record is held", {kWanted, kUnrecorded}, kReportStray},
      {"a copy from after the backup is held", {kWithdrawn, kAhead}, kReportStray},
      {"adoption confirms it", {.intent = kWanted, .presence = kAhead, .adopt = true}, kAdopt},
  };
  for (const Case& c : cases) EXPECT_EQ(Decide(c.situation), c.want) << c.name;
}

TEST(Decide, WritesToWhatIsNotOnRecordOnlyToAdoptIt) {
  for (const Presence presence : {kForeign, kAhead, kUnconfirmed, kUnrecorded}) {
    for (const Intent intent : {kUnknown, kWanted, kWithdrawn}) {
      for (unsigned flags = 0; flags < 32; ++flags) {
        const auto flag = [&](unsigned bit) { return (flags >> bit & 1U) != 0; };
        const Situation situation{intent, presence, flag(0), flag(1), flag(2), flag(3), flag(4)};
        const Action action = Decide(situation);
        EXPECT_FALSE(Removes(action) || action == kCreate || action == kUpdate || action == kCheck) << flags;
        EXPECT_TRUE(action != kAdopt || (situation.adopt && intent == kWanted)) << flags;
      }
    }
  }
}

}  // namespace
}  // namespace kubefed::sync

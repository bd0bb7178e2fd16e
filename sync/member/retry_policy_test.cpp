#include "sync/member/retry_policy.h"

#include <gtest/gtest.h>

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

TEST(RetryAfter, ShowsAsFailedOnlyWhatWillNotPassByItself) {
  using enum api::CopyState;
  struct Case {
    const char* name;
    api::Status failure;
    int failures;
    api::CopyState state;
    base::Duration first;
  };
  const DesiredObject desired{
      .key = {"widgets.example.com", "shop", "a"},
      .object = std::make_shared<const api::Object>(api::Object{.api_version = "example.com/v2"})};
  for (const Case& each :
       std::vector<Case>{{"a lost race", {.code = 409}, 0, kPending, 5ms},
                         {"a race that is always lost", {.code = 409}, 8, kFailed, 5ms},
                         {"no answer", {.code = 0}, 50, kPending, 200ms},
                         {"throttling, for at most a minute",
                          {.code = 429, .retry_after_seconds = 900},
                          0,
                          kPending,
                          60200ms},
                         {"a webhook that is down", {.code = 500}, 0, kFailed, 200ms},
                         {"an invalid copy", {.code = 422}, 0, kFailed, 1s},
                         {"a missing Namespace", {.code = 404, .kind = "namespaces"}, 50, kPending, 100ms},
                         {"a copy that has just gone", {.code = 404, .name = "a"}, 50, kPending, 5ms},
                         {"a version that may be about to be served", {.code = 404}, 2, kPending, 200ms},
                         {"a version that is not served", {.code = 404}, 3, kFailed, 200ms}}) {
    const Retry retry = RetryAfter(each.failure, desired, true, each.failures);
    EXPECT_EQ(retry.status.state, each.state) << each.name;
    EXPECT_EQ(retry.first, each.first) << each.name;
    EXPECT_EQ(retry.lacks_namespace, each.failure.kind == "namespaces") << each.name;
  }
}

}  // namespace
}  // namespace kubefed::sync

#include "e2e/simulation/model_member.h"

namespace kubefed::e2e {

using namespace std::chrono_literals;

base::Task<server::Response> Ask(server::Api& api, const client::Request& request) {
  return api.Handle({.method = request.method,
                     .target = request.target,
                     .content_type = request.content_type,
                     .accept = request.accept,
                     .user_agent = "model",
                     .body = request.body,
                     .user = auth::User{.name = "admin", .groups = {std::string(auth::kMastersGroup)}}});
}

class ModelMember::Wire final : public client::Transport {
 public:
  Wire(ModelMember& member, std::function<void(const client::Request&)> on_write)
      : member_(member), on_write_(std::move(on_write)) {}
  base::Task<client::Response> Send(client::Request request) override {
    if (request.method != "GET") on_write_(request);
    return member_.Exchange(std::move(request));
  }

 private:
  ModelMember& member_;
  std::function<void(const client::Request&)> on_write_;
};

ModelMember::ModelMember(base::Clock& clock) : clock_(clock), store_(clock), registry_(store_, clock) {}

base::Task<> ModelMember::Open() {
  co_await registry_.Open();
  api_.emplace(registry_, clock_);
}

std::unique_ptr<client::Transport> ModelMember::Connect(
    std::function<void(const client::Request&)> on_write) {
  return std::make_unique<Wire>(*this, std::move(on_write));
}

void ModelMember::Partition(bool partitioned) { partitioned_ = partitioned; }

base::Task<client::Response> ModelMember::Exchange(client::Request request) {
  base::Completion<client::Response> ended;
  const base::Task<> timer = TimeOut(request.timeout, ended.Callback());
  const base::Task<> conversation = Converse(request, ended.Callback());
  client::Response response = co_await ended;
  // Leave the coroutine that has just answered, before destroying it.
  co_await clock_.Sleep(0s);
  co_return response;
}

base::Task<> ModelMember::TimeOut(base::Duration timeout, std::function<void(client::Response)> end) {
  co_await clock_.Sleep(timeout);
  end({.body = "timed out"});
}

base::Task<> ModelMember::Converse(const client::Request& request,
                                   std::function<void(client::Response)> end) {
  const Fate fate = DrawFate();
  if (partitioned_ || fate == Fate::kRequestLost) co_return;
  if (fate == Fate::kThrottled || fate == Fate::kServerError) {
    co_await clock_.Sleep(Latency());
    end({.code = fate == Fate::kThrottled ? 429 : 500, .body = "{}", .retry_after = 1s});
    co_return;
  }
  base::Completion<server::Response> served;
  in_flight_.Spawn(
      Serve(request, fate == Fate::kLate ? clock_.Jitter(kLongestDelay) : Latency(), served.Callback()));
  const server::Response response = co_await served;
  co_await clock_.Sleep(Latency());
  if (partitioned_) co_return;
  if (fate == Fate::kReplyLost) {
    end({.body = "connection reset"});
  } else if (response.stream) {
    co_await Pump(*response.stream, request, end);
  } else {
    end({.code = response.code, .body = response.body});
  }
}

base::Task<> ModelMember::Serve(client::Request request, base::Duration delay,
                                std::function<void(server::Response)> reply) {
  co_await clock_.Sleep(delay);
  if (request.method != "GET") {
    ++writes_;
    last_write_was_late_ = delay >= request.timeout;
  }
  reply(co_await Ask(*api_, request));
}

base::Task<> ModelMember::Pump(server::Stream& stream, const client::Request& request,
                               std::function<void(client::Response)> end) {
  request.on_data("");
  for (;;) {
    const std::string piece = co_await stream.Next();
    co_await clock_.Sleep(Latency());
    // As TCP does, deliver after a partition what was sent during it.
    while (partitioned_) co_await clock_.Sleep(1s);
    const bool cut = DrawFate() != Fate::kServed;
    request.on_data(std::string_view(piece).substr(0, cut ? piece.size() / 2 : piece.size()));
    if (cut || piece.empty()) {
      end({.code = cut ? 0 : 200});
      co_return;
    }
  }
}

ModelMember::Fate ModelMember::DrawFate() {
  return clock_.Random() % 100 < fault_percent_ ? static_cast<Fate>(1 + (clock_.Random() % 5))
                                                : Fate::kServed;
}

// Mostly short, so that replies and watch events overtake each other.
base::Duration ModelMember::Latency() { return clock_.Jitter(clock_.Random() % 8 == 0 ? 400ms : 10ms); }

}  // namespace kubefed::e2e

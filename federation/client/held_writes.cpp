#include "federation/client/held_writes.h"

namespace kubefed::client {
namespace {

class HoldingTransport final : public Transport {
 public:
  HoldingTransport(std::unique_ptr<Transport> inner, base::Clock& clock, std::function<bool()> may_write)
      : inner_(std::move(inner)), clock_(clock), may_write_(std::move(may_write)) {}

  base::Task<Response> Send(Request request) override {
    while (request.method != "GET" && !may_write_()) co_await clock_.Sleep(std::chrono::milliseconds(100));
    co_return co_await inner_->Send(std::move(request));
  }
  void Reconnect() override { inner_->Reconnect(); }

 private:
  std::unique_ptr<Transport> inner_;
  base::Clock& clock_;
  std::function<bool()> may_write_;
};

}  // namespace

Connector HoldingWrites(Connector connect, base::Clock& clock, std::function<bool()> may_write) {
  return [connect = std::move(connect), &clock, may_write = std::move(may_write)](const Endpoint& endpoint) {
    return std::make_unique<HoldingTransport>(connect(endpoint), clock, may_write);
  };
}

}  // namespace kubefed::client

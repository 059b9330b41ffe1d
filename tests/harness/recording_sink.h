#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "pkg/kube/reflector.h"

namespace ebbway::harness {

// A reflector's sink that keeps each object's UID by name, and a record of its calls.
// It cannot decode an object named "undecodable".
class RecordingSink final : public kube::Sink {
 public:
  using Objects = std::map<std::string, std::string>;

  static void insert(Objects& objects, json::View object) {
    const std::string name{object["metadata"]["name"].string()};
    if (name == "undecodable") {
      throw InputError("as its name says");
    }
    objects[name] = object["metadata"]["uid"].string();
  }

  Objects objects() const {
    const std::scoped_lock lock{mutex_};
    return objects_;
  }

  // "begin PATH", "commit", "forbidden" and "not served".
  std::vector<std::string> calls() const {
    const std::scoped_lock lock{mutex_};
    return calls_;
  }

  // Blocks the reflector at its next call, and the readers above, while the result lives.
  std::unique_lock<std::mutex> hold() { return std::unique_lock{mutex_}; }
  // Counts one that is blocked, too.
  int removals() const { return removals_; }

  void beginList(const std::string& path) override {
    const std::scoped_lock lock{mutex_};
    calls_.push_back("begin " + path);
    staged_.clear();
  }

  void listItem(json::View object) override { insert(staged_, object); }

  void commitList() override {
    const std::scoped_lock lock{mutex_};
    calls_.emplace_back("commit");
    objects_ = staged_;
  }

  void upsert(json::View object) override {
    const std::scoped_lock lock{mutex_};
    insert(objects_, object);
  }

  void remove(json::View object) override {
    ++removals_;
    const std::scoped_lock lock{mutex_};
    objects_.erase(std::string{object["metadata"]["name"].string()});
  }

  void unavailable(kube::Unavailable why) override {
    const std::scoped_lock lock{mutex_};
    calls_.emplace_back(why == kube::Unavailable::Forbidden ? "forbidden" : "not served");
  }

 private:
  mutable std::mutex mutex_;
  std::atomic<int> removals_ = 0;
  Objects staged_;
  Objects objects_;
  std::vector<std::string> calls_;
};

}  // namespace ebbway::harness

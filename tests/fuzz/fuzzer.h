#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/random.h"
#include "pkg/json/view.h"
#include "pkg/json/writer.h"

// A small mutation fuzzer. EBBWAY_SEED chooses the inputs, and EBBWAY_FUZZ_SCALE multiplies their
// number. Any exception but a reader's own error, like any crash, fails the test.
namespace ebbway::fuzz {

using Samples = std::vector<std::string>;

class Mutator {
 public:
  Mutator();

  size_t below(size_t bound) { return randomBelow(random_, bound); }
  const std::string& oneOf(const Samples& samples) { return samples[below(samples.size())]; }

  // A sample with a few bytes changed, cut, repeated, or taken from another sample.
  std::string bytes(const Samples& samples);
  // A JSON sample with a few values replaced. It stays valid JSON, so it gets past the parser.
  std::string values(const Samples& samples);

 private:
  void copyChanging(json::View value, size_t odds, json::Writer& out);

  Random random_;
};

using Mutation = std::string (Mutator::*)(const Samples&);

size_t scaled(size_t runs);

// `check` tests its properties and says whether the reader took the input. Stops at the first input
// that fails. Every sample must be taken, and of the mutants some but not all.
void run(size_t runs, const Samples& samples, Mutation mutation,
         const std::function<bool(const std::string&)>& check);

// A file in samples/.
std::string sampleFile(std::string_view name);
// Each document of a YAML file in samples/, as JSON.
Samples sampleObjects(std::string_view name);

}  // namespace ebbway::fuzz

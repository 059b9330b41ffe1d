#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "pkg/decode/decode.h"
#include "pkg/json/parse.h"
#include "pkg/manifests/saved_list.h"
#include "pkg/simulator/trace.h"
#include "tests/fuzz/fuzzer.h"

namespace ebbway::fuzz {
namespace {

std::vector<std::string> namesIn(const Manifests& manifests) {
  std::vector<std::string> names;
  names.reserve(manifests.objects.size());
  for (const auto& object : manifests.objects) {
    names.push_back(fmt::format("{} {}", infoOf(object->kind).name, object->key));
  }
  return names;
}

TEST(Fuzz, SavedFiles) {
  const Samples objects = sampleObjects("cluster.yaml");
  const Samples samples{
      sampleFile("cluster.yaml"),
      savedListOpening({Time{}, KindSet{}.set()}) + absl::StrJoin(objects, ",") +
          std::string{kSavedListClosing},
      R"({"items":[{"metadata":{"name":"a"}}],"kind":"NodeList"} [{"kind":"Pod","metadata":{"name":"b"}}])",
      "apiVersion: v1\nitems:\n- kind: StatefulSet\n  metadata: {name: db}\n  spec:\n"
      "    template: {spec: {}}\n    volumeClaimTemplates: [{metadata: {name: data}}]\nkind: "
      "List\n"};
  run(2'000, samples, &Mutator::bytes, [](const std::string& text) {
    Manifests manifests;
    if (const auto added = manifests.add(text); !added) {
      EXPECT_THAT(added.error().message, testing::StartsWith("line "));
      return false;
    }
    // As Windows would save it.
    if (std::ranges::all_of(text, [](char c) { return c == '\n' || absl::ascii_isprint(c); })) {
      const std::string crlf = absl::StrReplaceAll(text, {{"\n", "\r\n"}});
      Manifests plain;
      orThrow(plain.add(crlf));
      EXPECT_EQ(namesIn(plain), namesIn(manifests));
      // Behind a byte-order mark JSON is read as YAML, which has other ideas of where values end.
      const bool several_values =
          text.find_first_of("{[") < text.find(':') && !json::Document::parse(text);
      if (Manifests marked; !several_values && marked.add("\xef\xbb\xbf" + crlf)) {
        EXPECT_THAT(namesIn(marked), testing::UnorderedElementsAreArray(namesIn(manifests)));
      }
    }
    return true;
  });
}

TEST(Fuzz, AnObjectThatDecodesCanBeSavedAndReadBack) {
  run(10'000, sampleObjects("cluster.yaml"), &Mutator::values, [](const std::string& text) {
    Manifests original;
    if (!original.add(text) || original.objects.size() != 1) {
      return false;
    }
    const json::Document document = orThrow(json::Document::parse(text));
    const Kind kind = original.objects[0]->kind;
    const auto item = catchInputError([&] {
      return savedItem(kind, document.root()["apiVersion"].string(), document.root(), {});
    });
    if (!item) {
      return false;
    }
    Manifests saved;
    orThrow(saved.add(savedListOpening({}) + *item + std::string{kSavedListClosing}));
    EXPECT_EQ(namesIn(saved), namesIn(original));
    if (kind == Kind::Pod) {
      const auto& before = static_cast<const Pod&>(*original.objects[0]);
      const auto& after = static_cast<const Pod&>(*saved.objects.at(0));
      EXPECT_TRUE(after.held() == before.held() && after.labels == before.labels);
      EXPECT_EQ(after.spec->volumes.size(), before.spec->volumes.size());
    }
    return true;
  });
}

std::string asCsv(const std::vector<simulator::TracePod>& pods) {
  std::string text =
      "cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time,deletion_time\n";
  for (const simulator::TracePod& pod : pods) {
    const std::string models = fmt::format("{}", fmt::join(pod.models, "|"));
    text += fmt::format("{},{},{},{},\"{}\",0,{}\n", pod.cpu, pod.memory / Bytes{kMebibyte},
                        pod.gpus.count, pod.gpus.share,
                        absl::StrReplaceAll(models, {{"\"", "\"\""}}), pod.lifetime.count() / 1000);
  }
  return text;
}

TEST(Fuzz, TracesOfPods) {
  using simulator::PodColumns;
  const Samples samples{
      "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time,deletion_time\n"
      "a,4000,8192,1,500,T4|V100,10,500\nb,12000,16384,2,1000,,20,20\n",
      "\xef\xbb\xbfOur pods\r\n\r\nName;CPU milli;Memory MiB;Num GPU;GPU milli;Creation "
      "time;Deletion time\r\n"
      "\"a;\"\"b\"\"\"; 500,0 ;64;0;0;0;7\r\n;;;\r\n"};
  for (const PodColumns columns : {PodColumns::Gpus, PodColumns::Lifetime}) {
    run(10'000, samples, &Mutator::bytes, [&](const std::string& text) {
      const auto pods = simulator::parsePods(text, columns);
      if (pods) {
        EXPECT_EQ(asCsv(orThrow(simulator::parsePods(asCsv(*pods), columns))), asCsv(*pods));
      }
      return pods.has_value();
    });
  }
}

TEST(Fuzz, TracesOfNodes) {
  run(10'000,
      {"sn\tcpu_milli\tmemory_mib\tgpu\tmodel\na\t64000\t262144\t2\tP100\nb\t96000\t1024\t0\t\n"},
      &Mutator::bytes, [](const std::string& text) {
        const auto nodes = simulator::parseNodes(text);
        if (!nodes) {
          return false;
        }
        EXPECT_FALSE(nodes->empty());
        for (const simulator::TraceNode& node : *nodes) {
          EXPECT_GE(std::min({node.cpu, node.memory, node.gpus}), 0);
        }
        return true;
      });
}

}  // namespace
}  // namespace ebbway::fuzz

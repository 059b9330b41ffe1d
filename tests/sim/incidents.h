#pragma once

#include "tests/sim/auditor.h"
#include "tests/sim/process.h"
#include "tests/sim/surroundings.h"

namespace ebbway::sim {

// All the parts of a world but ebbway itself.
struct Stage {
  Stage(const Scenario& script, bool tracing);

  const Scenario& scenario;
  Timeline timeline;
  Cluster cluster{timeline};
  Controllers controllers;
  Nodes nodes;
  Admission admission{scenario, timeline, cluster, controllers};
  Surroundings surroundings{scenario, timeline, cluster};
  Api api{scenario, timeline, cluster, nodes, admission};
  Auditor auditor{scenario, timeline, cluster, controllers};
  // What becomes of the next command.
  bool command_fails = false;
  bool command_hangs = false;
};

// `cause` is the call that the API server has just served, at which an incident aims if it can.
void inflict(Incident incident, const executor::Action& cause, Stage& stage, Process& drain);

void reboot(Machine& machine, Stage& stage, const std::function<void()>& once_up);

// What --run does.
void upgradeNode(const Symbol& name, Stage& stage, const Process& drain,
                 const std::function<void(executor::Outcome)>& on_end);

}  // namespace ebbway::sim

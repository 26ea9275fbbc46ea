// train_sac [SEED]: learns to swing a pendulum up and balance it, with one update after each move.

#include "sac.h"

#include <tinyc/Session.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <random>

namespace {

constexpr int movesPerEpisode = 200, episodes = 100, randomEpisodes = 5, trials = 100;

using Observation = std::array<float, 3>;

/// The dynamics and the reward of Gymnasium's Pendulum-v1. The angle is 0 at the top.
class Pendulum {
public:
  explicit Pendulum(std::mt19937 &random)
      : angle(std::uniform_real_distribution(-std::numbers::pi, std::numbers::pi)(random)),
        speed(std::uniform_real_distribution(-1.0, 1.0)(random)) {}

  Observation observe() const {
    return {float(std::cos(angle)), float(std::sin(angle)), float(speed)};
  }

  /// Takes an action from -1 to 1, and gives the reward.
  float move(float action) {
    constexpr double seconds = 0.05, gravity = 10, mostTorque = 2, mostSpeed = 8;
    const double torque = mostTorque * action, offset = std::remainder(angle, 2 * std::numbers::pi);
    const double cost = offset * offset + 0.1 * speed * speed + 0.001 * torque * torque;
    speed += (1.5 * gravity * std::sin(angle) + 3 * torque) * seconds;
    speed = std::clamp(speed, -mostSpeed, mostSpeed);
    angle += speed * seconds;
    return float(-cost);
  }

private:
  double angle, speed;
};

struct Transitions {
  void add(Observation state, float action, float reward, Observation next) {
    states.push_back(state);
    actions.push_back(action);
    rewards.push_back(reward);
    nextStates.push_back(next);
  }

  Transitions sample(int count, std::mt19937 &random) const {
    Transitions chosen;
    for (std::uniform_int_distribution<size_t> any(0, states.size() - 1); count > 0; --count) {
      const size_t i = any(random);
      chosen.add(states[i], actions[i], rewards[i], nextStates[i]);
    }
    return chosen;
  }

  std::vector<Observation> states, nextStates;
  std::vector<float> actions, rewards;
};

class Agent {
public:
  explicit Agent(const tinyc_options &options) : session(sac_model(), options) {}

  /// `output` chooses between the policy's draw and its most likely action.
  float act(const Observation &state, int output) {
    float action = 0;
    std::array<const void *, SAC_INPUTS> inputs{};
    std::array<void *, SAC_OUTPUTS> outputs{};
    inputs[SAC_INPUT_STATE] = state.data();
    outputs[output] = &action;
    session.predict(tinyc_rows(1, inputs.data()), outputs.data());
    return action;
  }

  void learn(const Transitions &batch) {
    const std::array<const void *, SAC_INPUTS> inputs = {
        batch.states.data(), batch.actions.data(), batch.rewards.data(), batch.nextStates.data()};
    session.step(inputs.data());
  }

private:
  tinyc::Session session;
};

void train(Agent &agent, std::mt19937 &random) {
  Transitions memory;
  for (int episode = 1; episode <= episodes; ++episode) {
    Pendulum pendulum(random);
    const bool explores = episode <= randomEpisodes;
    double total = 0;
    for (int move = 0; move < movesPerEpisode; ++move) {
      const Observation state = pendulum.observe();
      const float action = explores ? std::uniform_real_distribution(-1.0F, 1.0F)(random)
                                    : agent.act(state, SAC_OUTPUT_ACTOR);
      const float reward = pendulum.move(action);
      memory.add(state, action, reward, pendulum.observe());
      total += reward;
      if (!explores)
        agent.learn(memory.sample(SAC_STEP_ROWS, random));
    }
    if (episode % 10 == 0)
      std::printf("episode %d: return %.0f\n", episode, total);
  }
}

double meanReturn(Agent &agent, std::mt19937 &random) {
  double total = 0;
  for (int trial = 0; trial < trials; ++trial) {
    Pendulum pendulum(random);
    for (int move = 0; move < movesPerEpisode; ++move)
      total += pendulum.move(agent.act(pendulum.observe(), SAC_OUTPUT_ACTOR_GREEDY));
  }
  return total / trials;
}

} // namespace

int main(int argc, char **argv) try {
  auto options = tinyc::sized<tinyc_options>();
  options.seed = argc > 1 ? std::stoi(argv[1]) : 0;
  std::mt19937 random(options.seed);
  Agent agent(options);
  train(agent, random);
  std::printf("mean return of %d episodes: %.1f\n", trials, meanReturn(agent, random));
} catch (const std::exception &error) {
  std::fprintf(stderr, "train_sac: %s\n", error.what());
  return 1;
}

/* A host that learns inside its own loop: it swings a pendulum along a path without knowing the
 * pendulum's physics. At each tick it asks the model for the torque that gives the acceleration it
 * wants, sees what that torque really did, and trains for one step on such memories. */

#include "pendulum.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 10, TICKS_PER_ROUND = 1000, MEMORIES = 2000 };
static const double tick_seconds = 0.01;

typedef struct {
  float angle, speed, acceleration;
} Motion;

typedef struct {
  Motion motion;
  float torque;
} Memory;

static void check(tinyc_session *session, tinyc_status status) {
  if (status != TINYC_OK) {
    fprintf(stderr, "control: %s\n", tinyc_message(session));
    exit(1);
  }
}

/* Uniform in [0, 1), and the same on every run. */
static double draw(void) {
  static uint64_t state;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (double)(state >> 11) * 0x1p-53;
}

/* The world: gravity, friction and inertia, of which the controller knows nothing. */
static Motion react(Motion now, float torque) {
  now.acceleration = (torque - 1.5F * sinf(now.angle) - 0.3F * now.speed) / 0.8F;
  return now;
}

static Motion path(double seconds) {
  return (Motion){(float)(1.2 * sin(seconds)), (float)(1.2 * cos(seconds)),
                  (float)(-1.2 * sin(seconds))};
}

static float choose_torque(tinyc_session *session, Motion now, Motion goal) {
  now.acceleration =
      goal.acceleration + 4 * (goal.angle - now.angle) + 3 * (goal.speed - now.speed);
  float torque = 0;
  const void *inputs[PENDULUM_INPUTS] = {[PENDULUM_INPUT_MOTION] = &now};
  void *outputs[PENDULUM_OUTPUTS] = {[PENDULUM_OUTPUT_TORQUE] = &torque};
  const tinyc_data row = tinyc_rows(1, inputs);
  check(session, tinyc_predict(session, &row, outputs));
  return torque;
}

static void learn(tinyc_session *session, const Memory *memories, int count) {
  Motion motions[PENDULUM_STEP_ROWS];
  float torques[PENDULUM_STEP_ROWS];
  for (int row = 0; row < PENDULUM_STEP_ROWS; ++row) {
    const Memory *memory = &memories[(int)(draw() * count)];
    motions[row] = memory->motion;
    torques[row] = memory->torque;
  }
  const void *inputs[] = {[PENDULUM_INPUT_MOTION] = motions, [PENDULUM_INPUT_APPLIED] = torques};
  check(session, tinyc_step(session, inputs, NULL));
}

int main(void) {
  /* One thread, and memory of our own, as a controller on a small board would have it. */
  static char arena[PENDULUM_ARENA_BYTES(1)];
  const tinyc_options options = {
      .size = sizeof options, .threads = 1, .arena = arena, .arena_bytes = sizeof arena};
  tinyc_session *session = NULL;
  char message[TINYC_MESSAGE_BYTES];
  if (tinyc_create(pendulum_model(), &options, &session, message, sizeof message) != TINYC_OK) {
    fprintf(stderr, "control: %s\n", message);
    return 1;
  }

  static Memory memories[MEMORIES];
  Motion now = {0, 0, 0};
  for (int round = 1, tick = 0; round <= ROUNDS; ++round) {
    double squared_error = 0;
    for (; tick < round * TICKS_PER_ROUND; ++tick) {
      const Motion goal = path(tick * tick_seconds);
      /* Without the jitter, the model could not tell the torque's effect from gravity's. */
      const float torque = choose_torque(session, now, goal) + (float)(draw() - 0.5);
      now = react(now, torque);
      memories[tick % MEMORIES] = (Memory){now, torque};
      learn(session, memories, tick < MEMORIES ? tick + 1 : MEMORIES);

      squared_error += pow(goal.angle - now.angle, 2);
      now.speed += (float)(now.acceleration * tick_seconds);
      now.angle += (float)(now.speed * tick_seconds);
    }
    printf("round %2d: off the path by %.4f rad\n", round, sqrt(squared_error / TICKS_PER_ROUND));
  }
  tinyc_destroy(session);
  return 0;
}

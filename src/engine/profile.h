/* Where a step's time goes. */
#pragma once

#include "engine/session.h"

/* Runs one step of the device, and adds it to the end of `profile`. */
ingot_status profile_step(const ingot_session *session, const struct step *step, ingot_profile *profile,
                          ingot_error *err);

/* Fills in each op's times, and the time between ops, from the spans. */
ingot_status profile_share_out(ingot_profile *profile, ingot_error *err);

/* Drawing tokens from a step's rows, and checking drafts against them. */
#pragma once

#include "engine/session.h"

/* For a feed that wants logits. */
ingot_status draw_check(const ingot_session *session, const ingot_feed *feed, const ingot_draw *draw, ingot_error *err);

/* A step with no rows yet, whose results land in the session: as a shortlist, if one serves every draw. */
struct step draw_start(const ingot_session *session, const ingot_feed *feeds, size_t n_feeds, ingot_draw *draws);

/* Draws from the step's `result`th row of results, which is the `index`th that the feed wants. */
void draw_row(const struct step *step, size_t result, const ingot_feed *feed, size_t index, ingot_draw *draw);

/* How many of the feed's last tokens are a draft that did not hold. */
size_t draw_rejected(const ingot_feed *feed, const ingot_draw *draw);

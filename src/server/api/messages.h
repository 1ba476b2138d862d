/* Anthropic's /v1/messages. */
#pragma once

#include "reply.h"

void read_message_request(const struct service *service, struct field body, struct request *request);

#include "request.h"

#include <stdlib.h>

void request_free(struct request *request)
{
    json_decref(request->messages);
    json_decref(request->prompts);
    json_decref(request->tools);
    json_decref(request->required_tool);
    json_decref(request->template_kwargs);
    json_decref(request->reasoning_effort);
    json_decref(request->schema);
    json_decref(request->stops);
    free((void *)request->sampling.biases);
    *request = (struct request){0};
}

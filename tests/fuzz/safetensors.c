/* A Hugging Face folder without a tokeniser. The parts are its files. */
#include "fuzz.h"

bool fuzz(struct span input)
{
    put_file("config.json", &input);
    put_weights("model.safetensors", &input);
    put_file("generation_config.json", &input);
    put_file("model.safetensors.index.json", &input);
    put_weights("1.safetensors", &input);
    put_weights("2.safetensors", &input);
    return open_and_use_model(path_of(""));
}

isopleth_library(llm
  SOURCES block_shape.cpp blocks.cpp checkpoint_name.cpp config_fields.cpp hf_config.cpp llm.cpp reshape.cpp
          quantization.cpp quantization_config.cpp quantization_modules.cpp
          config/family.cpp config/layer_plan.cpp config/read_ffns.cpp config/read_mixers.cpp
          config/vision.cpp config/vocabulary.cpp
  PUBLIC isopleth::core
  PRIVATE isopleth::readers)
isopleth_embed(llm builtin_llms LLM "catalog/*.json")
isopleth_embed(llm config_tables table "config/*.jsonc")
isopleth_embed(llm checkpoint_tables table "catalog/checkpoints.jsonc")

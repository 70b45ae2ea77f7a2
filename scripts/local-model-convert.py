"""Usage: local-model-convert.py REPO OUT.gguf

Downloads a SmolLM2 or SmolLM3 model from Hugging Face and writes it as a 4-bit GGUF file.
llama.cpp's own converter needs PyTorch.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  Teaches NumPy the bfloat16 that the weights are stored in.
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

FILES = ["config.json", "model*.safetensors", "tokenizer*.json", "special_tokens_map.json"]

# llama.cpp's name for the way that each type of model splits text before it merges tokens.
SPLITTERS = {"llama": "smollm", "smollm3": "llama-bpe"}

# SmolLM3's own template thinks at length and holds today's date, which would change the answers from day to day.
SMOLLM3_TEMPLATE = (
    "{% for message in messages %}{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n<think>\\n\\n</think>\\n' }}{% endif %}"
)


def main(repo, out):
    folder = Path(snapshot_download(repo, allow_patterns=FILES))
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(out, config["model_type"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    add_shape(writer, config)
    add_vocabulary(writer, folder, config)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_shape(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_vocabulary(writer, folder, config):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    added = tokenizer["added_tokens"]
    kinds = {one["content"]: gguf.TokenType.CONTROL if one["special"] else gguf.TokenType.USER_DEFINED for one in added}
    ids = tokenizer["model"]["vocab"] | {one["content"]: one["id"] for one in added}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(SPLITTERS[config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    if config["model_type"] == "smollm3":
        writer.add_add_bos_token(False)
        writer.add_chat_template(SMOLLM3_TEMPLATE)


def add_weights(writer, folder, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for file in sorted(folder.glob("model*.safetensors")):
        for name, tensor in load_file(file).items():
            if name.endswith(("q_proj.weight", "k_proj.weight")):
                tensor = pair_rotary_rows(tensor, config["hidden_size"] // config["num_attention_heads"])
            kind = storage_of(name, tensor)
            stored = gguf.quantize(tensor.astype(np.float32), kind)
            writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored, raw_dtype=kind)


def storage_of(name, tensor):
    """The embeddings are the output layer too, and at 4 bits they garble the answers."""
    kinds = gguf.GGMLQuantizationType
    return kinds.F32 if tensor.ndim == 1 else kinds.Q8_0 if "embed_tokens" in name else kinds.Q4_0


def pair_rotary_rows(tensor, head_size):
    """Hugging Face rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    order = np.arange(len(tensor)).reshape(-1, 2, head_size // 2).transpose(0, 2, 1)
    return tensor[order.ravel()]


if __name__ == "__main__":
    main(*sys.argv[1:])

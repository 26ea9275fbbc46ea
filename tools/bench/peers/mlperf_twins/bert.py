import torch
import torch.nn.functional as F
import transformers

from .twin import Lamb, Settings, Tensors, Twin, uniform


def make(s: Settings) -> Twin:
    batch, length, most, mask = s["batch"], s["length"], s["most_masked"], s["mask_token"]
    config = {
        "vocab_size": s["vocab"],
        "hidden_size": s["width"],
        "num_hidden_layers": s["layers"],
        "num_attention_heads": s["heads"],
        "intermediate_size": 4 * s["width"],
        "max_position_embeddings": s["positions"],
        "hidden_dropout_prob": s["dropout"],
        "attention_probs_dropout_prob": s["dropout"],
    }
    net = transformers.AutoModelForPreTraining.from_config(
        transformers.AutoConfig.for_model("bert", **config)
    )

    def losses(rows: Tensors) -> Tensors:
        tokens, fate = rows["input_ids"], rows["draws.fate"]
        is_word = ~torch.isin(tokens, torch.tensor([0, mask - 1, mask - 2]))
        order, places = rows["draws.order"].where(is_word, -1).topk(most)
        wanted = (0.15 * (tokens != 0).sum(1, keepdim=True)).round().clamp(min=1)
        is_picked, original = (order >= 0) & (torch.arange(most) < wanted), tokens.gather(1, places)
        shown = (rows["draws.stranger"] * s["vocab"]).long().masked_fill(fate < 0.8, mask)
        masked = tokens.scatter(1, places, shown.where(is_picked & (fate < 0.9), original))

        states = net.bert(masked, tokens != 0, rows["token_type_ids"])
        picked = states.last_hidden_state.take_along_dim(places[..., None], 1)[is_picked]
        of_tokens, of_pairs = net.cls(picked, states.pooler_output)
        parts = {
            "masked_loss": F.cross_entropy(of_tokens, original[is_picked]),
            "next_sentence_loss": F.cross_entropy(of_pairs, rows["next_sentence_label"]),
        }
        return parts | {"loss": parts["masked_loss"] + parts["next_sentence_loss"]}

    def rows() -> Tensors:
        places, ends = torch.arange(length), torch.randint(length // 2, length + 1, (batch, 1))
        tokens = torch.randint(mask + 1, s["vocab"], (batch, length))
        tokens[(places == ends // 2) | (places == ends - 1)] = mask - 1
        tokens[:, 0] = mask - 2
        return {
            "input_ids": tokens * (places < ends),
            "token_type_ids": (places > ends // 2).long(),
            "next_sentence_label": torch.randint(2, (batch,)),
        }

    def draws() -> Tensors:
        return uniform(batch, order=(length,), fate=(most,), stranger=(most,))

    matrices, others = ([p for p in net.parameters() if p.dim() == rank] for rank in (2, 1))
    optimizers = [
        Lamb(matrices, s["lr"], 1e-6, 0.01),
        torch.optim.Adam(others, s["lr"], eps=1e-6, fused=True),
    ]
    return Twin(net.train(), losses, rows, draws, optimizers, clip_grad_norm=1)

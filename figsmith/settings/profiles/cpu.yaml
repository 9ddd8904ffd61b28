# For two cores and at most two hours of training, on a processor with bfloat16 (AMD Zen 4 or later, recent Xeons).
# Without it a step takes several times as long, so lower the steps.
synthesis:
  diagrams:
    - {levels: [easy, medium], train: 220, rl: 24, validation: 8, test: 32, sketch: 0.5, varied: 0.5, tikz: 0.4}
    - {kinds: [flowchart], levels: [large], train: 1000, rl: 24, validation: 8, sketch: 0.95}
  edits: {share: 0.45, atoms: [1, 2]}

mining:
  sources: [sample]   # Add paths, bundles or git URLs.

imports: []           # Such as {name: whiteboards, path: photos, role: test}.

model:
  base: HuggingFaceTB/SmolVLM-256M-Instruct
  resolution: 1024
  skip_padding: true

sft:
  tasks:
    image_to_code: 64
    description_to_code: 1
    image_to_description: 1
    image_edit: 26
    image_complete: 0.5
    code_edit: 6
    code_complete: 0.5
    match: 0.5
    partial_match: 0.5
  emphasis: {mined: 0.7}
  steps: 900
  batch_size: 1
  accumulation: 4
  learning_rate: 1.0e-3
  scheduler: linear
  warmup: 0.02
  max_tokens: 512
  augmentation: light
  parts: [language, connector]

gdpo:
  tasks: {image_to_code: 1, image_edit: 1}
  rewards: {structure: 1, edits: 1, preservation: 0.5}
  steps: 40
  accumulation: 4
  learning_rate: 3.0e-5   # At 1.5e-4 the model stops writing branches (docs/results.md).
  scheduler: linear
  temperature: 0.8
  max_tokens: 384

evaluation:
  tasks: [image_to_code, image_edit]
  limit: 320
  decoding: {max_tokens: 512}
  metrics: [bleu, sacrebleu, chrf, rouge_l, ted]   # These download nothing.

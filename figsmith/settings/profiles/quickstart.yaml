# A first champion in under 20 minutes on two cores: easy diagrams of eight kinds, and a small TikZ history.
# docs/settings.md lists every setting.
synthesis:
  diagrams:
    - {levels: [easy], train: 70, rl: 4, validation: 5, test: 8, sketch: 0, varied: 0.1, tikz: 0}
  edits: {share: 0.2, atoms: [1, 1]}

mining:
  sources: [sample]   # Add paths, bundles or git URLs.

imports: []           # Such as {name: whiteboards, path: photos, role: test}.

model:
  base: HuggingFaceTB/SmolVLM-256M-Instruct
  resolution: 512
  skip_padding: true

sft:
  tasks: {image_to_code: 16, description_to_code: 1, image_to_description: 1, image_edit: 1, code_edit: 1}
  emphasis: {mined: 0.5}
  steps: 150
  batch_size: 1
  accumulation: 4
  optimizer: muon
  learning_rate: 7.0e-3
  scheduler: linear
  focus: 4
  max_tokens: 384

gdpo:
  tasks: {image_to_code: 2, image_edit: 1}
  rewards: {structure: 1, edits: 1}
  steps: 6
  optimizer: muon
  learning_rate: 5.0e-4
  max_tokens: 192

evaluation:
  tasks: [image_to_code, image_edit]
  limit: 64
  decoding: {max_tokens: 256}
  metrics: [bleu, sacrebleu, chrf, rouge_l, ted]   # These download nothing.

gate:
  min_compile_rate: 0.3   # Low, because a short training writes little of a real source's TikZ.

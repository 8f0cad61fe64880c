site_name: typedtensor
strict: true
use_directory_urls: false
exclude_docs: hooks/
hooks: [docs/hooks/checkout.py, docs/hooks/reference.py]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
plugins:
  # A dot ends a word, so that `conv2d` finds `F.conv2d`.
  - search: { separator: '[\s\-.,()\[\]=]+' }
markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }

nav:
  - Manual:
      - Start:
          - Overview: index.md
          - pytorch.md
          - tutorial.md
      - Finding bugs:
          - sizes.md
          - checker.md
          - following.md
          - editors.md
          - runtime-checks.md
          - verify.md
      - The library:
          - tensors.md
          - layers.md
          - training.md
          - files.md
          - porting.md
          - interop.md
          - speed.md
          - gpu.md
          - distributed.md
          - distributions.md
          - tensor-kinds.md
      - The project:
          - benchmarks.md
          - CHANGELOG.md
          - architecture.md
          - CONTRIBUTING.md
  # docs/hooks/reference.py adds its pages here.
  - Reference:
      - operators.md

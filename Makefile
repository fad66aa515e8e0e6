PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo test lab gpu-check paper export lint in-sync notebooks

demo: .venv/installed
	$(BIN)/qft demo

test: .venv/installed
	$(MAKE) --jobs 3 in-sync lint notebooks

lab: .venv/installed
	$(BIN)/jupyter lab nbs/index.ipynb --ServerApp.root_dir=.

# Needs a CUDA card, and downloads nothing. DATA=studies gives real text lengths. Results go to runs/gpu-check.
gpu-check: BATCH ?= 25
gpu-check: export HF_HUB_OFFLINE = 1
gpu-check: .venv/installed
	mkdir -p runs/gpu-check
	$(BIN)/papermill --log-output nbs/experiments/devices.ipynb runs/gpu-check/devices.ipynb -p device cuda
	$(BIN)/papermill --log-output nbs/experiments/speed.ipynb runs/gpu-check/speed.ipynb -p device cuda -p size paper \
	-p batch_size $(BATCH) -p steps 20 $(if $(DATA),-p data "$(DATA)")
	$(BIN)/papermill --log-output nbs/experiments/ablation.ipynb runs/gpu-check/ablation.ipynb -p device cuda

# Both papers at their own presets, for a GPU. The same command resumes. See docs/experiments.md.
SEEDS = 0 1 2
RUNS = runs/paper
PARTS = table1 table2 questions table3-resnet table3-vit vqa
ablate = $(BIN)/qft ablate nbs/experiments/$(1).ipynb --data "$(DATA)/$(2)" --preset $(3) --out "$(RUNS)/$(4)" \
	--seeds $(SEEDS) $(ARGS) --against $(or $(5),first) --grid
encoder = $(BIN)/qft pretrain "$(DATA)/usdata" --preset paper-$(1) --goal transfer --no-evaluate --out "$(RUNS)/$(1)" $(ARGS)
heads = $(call ablate,transfer,$(2),paper,table3-$(1)-$(3),previous) "qft=$(RUNS)/$(1)" imagenet=$(IMAGENET) split_by=random

paper: .venv/installed
	@test -d "$(DATA)" || { echo "Give DATA=FOLDER, which holds usdata, busi, ddti and vqa-med-2019."; exit 1; }
	$(MAKE) --keep-going $(addprefix paper-,$(PARTS))

paper-table1:
	$(call ablate,reports,usdata,paper-vit,table1) meteor=True
paper-table2:
	$(call ablate,ablation,usdata/new_Mammary2.json,paper-vit,table2,previous) meteor=True
paper-questions:
	$(call ablate,question_design,usdata/new_Mammary2.json,paper-resnet,questions) "labelled=$(DATA)/busi"
paper-table3-resnet: IMAGENET = resnet50.a1_in1k
paper-table3-resnet:
	$(call encoder,resnet)
	$(call heads,resnet,busi,busi)
	$(call heads,resnet,ddti,ddti) "tasks=[detect,segment]"
	$(call heads,resnet,busi,few) "tasks=[classify,segment]" "shares=[0.01,0.1]" "encoders=[ImageNet,QFT]"
paper-table3-vit: IMAGENET = vit_base_patch16_224.augreg2_in21k_ft_in1k
paper-table3-vit:
	$(call encoder,vit)
	$(call heads,vit,busi,busi) "tasks=[classify,segment]"
	$(call heads,vit,ddti,ddti) "tasks=[segment]"
paper-vqa:
	$(call ablate,vqa_ablation,vqa-med-2019,paper,vqa-2019) "rows=MFH,MFB,concatenation,no co-attention,VGG 1984,BERT"
	test ! -d "$(DATA)/vqa-med-2020" || \
	$(call ablate,vqa_ablation,vqa-med-2020,paper,vqa-2020) rows=MFH,extended "extension=$(DATA)/vqa-med-2019"

# After editing a notebook.
export: .venv/installed
	$(BIN)/ruff format -q
	$(BIN)/nbdev-clean
	$(BIN)/nbdev-export

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Exports into an empty folder, so that edited and left-over modules both show.
in-sync: .venv/installed
	@copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && cp -R nbs pyproject.toml "$$copy" \
	&& (cd "$$copy" && $(BIN)/nbdev-export) && diff -r -x __pycache__ -x designs qft_nbs "$$copy/qft_nbs" \
	|| { echo "qft_nbs/ does not match the notebooks. Run: make export"; exit 1; }

# Notebooks run side by side, one thread each. They download nothing. nbs/checks/ runs the experiments, with papermill.
notebooks: .venv/installed
	OMP_NUM_THREADS=1 HF_HUB_OFFLINE=1 TQDM_DISABLE=1 MPLBACKEND=Agg $(BIN)/nbdev-test --do-print \
	--skip-folder-re '^([_.]|experiments)'

.venv/installed: settings.ini setup.py constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -c constraints.txt -e '.[lab,dev]'
	touch $@

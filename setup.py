"""Package metadata comes from settings.ini."""

from configparser import ConfigParser

from setuptools import find_packages, setup

parser = ConfigParser()
parser.read("settings.ini", encoding="utf-8")
settings = parser["DEFAULT"]

setup(
    version=settings["version"],
    description=settings["description"],
    keywords=settings["keywords"].split(),
    packages=find_packages(include=["qft_nbs*"]),
    package_data={"qft_nbs": ["designs/**/*.toml"]},
    install_requires=settings["requirements"].split(),
    extras_require={extra: settings[f"{extra}_requirements"].split() for extra in ("lab", "dev")},
    entry_points={"console_scripts": settings["console_scripts"].split()},
)

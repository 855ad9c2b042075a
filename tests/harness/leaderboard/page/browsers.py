"""Starts Chromium and Firefox without their background networking, and opens a page in them."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

PROGRAMS = {
    "chromium": (("chromium", "chromium-browser", "google-chrome"), "chromedriver"),
    "firefox": (("firefox-esr", "firefox"), "geckodriver"),
}
CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
FIREFOX_OFF = (
    "network.captive-portal-service.enabled network.connectivity-service.enabled network.prefetch-next "
    "app.normandy.enabled browser.region.update.enabled browser.safebrowsing.downloads.enabled "
    "dom.push.connection.enabled browser.topsites.contile.enabled extensions.getAddons.cache.enabled "
    "media.gmp-manager.updateEnabled browser.download.alwaysOpenPanel"
)


def find(name):
    """The browser's program and its driver, or None for each that is not on the path."""
    browsers, driver = PROGRAMS[name]
    return next(filter(None, map(shutil.which, browsers)), None), shutil.which(driver)


def start(name, downloads):
    program, driver = find(name)
    if name == "chromium":
        options = webdriver.ChromeOptions()
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        for flag in [*CHROMIUM_FLAGS.split(), "--host-resolver-rules=MAP * ~NOTFOUND", *["--no-sandbox"] * is_root]:
            options.add_argument(flag)
        saving = {"download.default_directory": str(downloads)}
        options.add_experimental_option(
            "prefs", saving | {"profile.default_content_setting_values.automatic_downloads": 1}
        )
        options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
        kind, service = webdriver.Chrome, webdriver.ChromeService(driver)
    else:
        options = webdriver.FirefoxOptions()
        options.add_argument("-headless")
        preferences = {
            "network.dns.disabled": True,
            "browser.download.folderList": 2,
            "browser.download.dir": str(downloads),
        }
        preferences |= {"browser.download.viewableInternally.enabledTypes": ""}
        for key, value in (dict.fromkeys(FIREFOX_OFF.split(), False) | preferences).items():
            options.set_preference(key, value)
        kind, service = webdriver.Firefox, webdriver.FirefoxService(driver)
    options.binary_location = program
    browser = kind(options, service)
    browser.set_window_size(1340, 1100)
    browser.set_script_timeout(300)
    return browser


def open_framed(browser, file, width=1280, height=800, scheme="light"):
    """In a frame, which gives both browsers any size of screen and either colour scheme."""
    frame = file.with_name("frame.html")
    style = f"width: {width}px; height: {height}px; border: 0; color-scheme: {scheme}"
    frame.write_text(f'<!DOCTYPE html><body style="margin: 0"><iframe src="{file.name}" style="{style}"></iframe>')
    browser.get(frame.as_uri())
    browser.switch_to.frame(browser.find_element(By.TAG_NAME, "iframe"))


def wait_for(browser, condition, *arguments):
    """Until a JavaScript expression is true."""
    WebDriverWait(browser, 120, 0.1).until(lambda _: browser.execute_script(f"return {condition}", *arguments))


def wait_for_figures(browser):
    wait_for(browser, "!document.querySelector('figure:not([data-state=drawn], details:not([open]) *)')")

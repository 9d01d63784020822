import pytest
import streamlit as st


@pytest.fixture(autouse=True)
def on_this_machine():
    """Without sign-in, the dashboard serves only the machine that it runs on."""
    address = st.config.get_option("server.address")
    st.config.set_option("server.address", "localhost")
    yield
    st.config.set_option("server.address", address)

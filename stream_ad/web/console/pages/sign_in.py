"""The one page that needs no token."""

from fastapi import APIRouter, Response

from stream_ad.web.console.rendering import render

router = APIRouter()


@router.get("/sign-in")
def sign_in() -> Response:
    return render("sign_in.html")
